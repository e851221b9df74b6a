package spark_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/sparktest"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/spark"
)

const hangingDriverVariable = "QUARRY_TEST_HANGING_DRIVER"

// hangingDriver is a program whose save never ends.
func hangingDriver(folder string) error {
	options := sparktest.Options()
	options.Master, options.TempDir = "local[2]", filepath.Join(folder, "temp")
	e, err := spark.Start(context.Background(), options)
	if err != nil {
		return err
	}
	cached, err := readings.Apply(mr.Open(e), shape{2, 10}).Cache(context.Background())
	if err != nil {
		return err
	}
	return mr.Save(context.Background(), asText.Apply(faulty.Apply(cached.Dataset, fault{hang, 1, folder}), mr.None{}), filepath.Join(folder, "out"), "")
}

func TestAFailedStartQuotesTheLog(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for spark-submit is a shell script")
	}
	home, temp := t.TempDir(), t.TempDir()
	t.Setenv("SPARK_HOME", home)
	if _, err := spark.Start(t.Context(), spark.Options{}); !strings.Contains(fmt.Sprint(err), "pip install pyspark") {
		t.Errorf("without Spark, got %v", err)
	}

	testkit.Check(t, os.Mkdir(filepath.Join(home, "bin"), 0o700))
	script := "#!/bin/sh\necho 'Exception: no such master' >&2\necho '\tat a.Frame' >&2\nexit 3\n"
	testkit.Check(t, os.WriteFile(filepath.Join(home, "bin", "spark-submit"), []byte(script), 0o700))
	_, err := spark.Start(t.Context(), spark.Options{Master: "local", TempDir: temp})
	left := names(t, temp, "*")
	if len(left) != 1 {
		t.Fatalf("%v was left, not just the log", left)
	}
	want := "the Spark application failed: spark-submit ended early (exit status 3)\nSpark's log, " + filepath.Join(temp, left[0]) + ", ends:\n  Exception: no such master"
	if fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
