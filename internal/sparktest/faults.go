package sparktest

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr/spark"
)

//go:embed faults/Faults.java
var faultsSource []byte

// RequireFaults skips a test unless the shared application has the file systems of faults/Faults.java.
func RequireFaults(t testing.TB) {
	t.Helper()
	Require(t)
	if !canBuildFaults() {
		testkit.Skip(t, "this test needs javac and SPARK_HOME")
	}
}

func canBuildFaults() bool {
	_, err := exec.LookPath("javac")
	return err == nil && os.Getenv("SPARK_HOME") != ""
}

// addFaults compiles the failing file systems in a folder, and gives them to an application.
func addFaults(options *spark.Options, folder string) error {
	source, classes := filepath.Join(folder, "Faults.java"), filepath.Join(folder, "classes")
	if err := os.WriteFile(source, faultsSource, 0o600); err != nil {
		return err
	}
	libraries := filepath.Join(os.Getenv("SPARK_HOME"), "jars", "*")
	if output, err := exec.Command("javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", libraries, "-d", classes, source).CombinedOutput(); err != nil {
		return fmt.Errorf("javac: %w: %s", err, output)
	}
	options.Conf = append(options.Conf, "spark.hadoop.fs.faulty.impl=Faults$Local", "spark.hadoop.fs.hdfs.impl=Faults$Hdfs")
	return os.Setenv("SPARK_DIST_CLASSPATH", classes) // Unlike spark.jars, this reaches YARN's application master.
}
