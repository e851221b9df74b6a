package spark

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/quarry/quarry/mr/internal/wire"
)

//go:generate go run ./internal/buildjar

//go:embed bridge.jar
var bridgeJar []byte

// longStart is when a start is slow enough to mention.
const longStart = 45 * time.Second

// ErrNotInstalled says that spark-submit cannot be found.
var ErrNotInstalled = errors.New("cannot find spark-submit: install Java 17 and Spark 3.5 or 4 " +
	"(`pip install pyspark`, or from spark.apache.org/downloads.html), then set SPARK_HOME or put spark-submit on PATH")

// Find returns the path of spark-submit, under SPARK_HOME if that is set and otherwise on PATH.
func Find() (string, error) {
	name, note := "spark-submit", ""
	if home := os.Getenv("SPARK_HOME"); home != "" {
		name, note = filepath.Join(home, "bin", name), fmt.Sprintf(" (SPARK_HOME is now %s)", home)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w%s", ErrNotInstalled, note)
	}
	return path, nil
}

func submit(ctx context.Context, options Options) (*application, error) {
	sparkSubmit, err := Find()
	if err != nil {
		return nil, err
	}
	binary, err := taskBinary(options)
	if err != nil {
		return nil, err
	}
	a := &application{}
	if a.folder, err = os.MkdirTemp(options.TempDir, "quarry-spark-"); err != nil {
		return nil, err
	}
	if err := a.start(ctx, sparkSubmit, binary, options); err != nil {
		return nil, errors.Join(err, a.stop())
	}
	return a, nil
}

func (a *application) start(ctx context.Context, sparkSubmit string, binary []byte, options Options) (err error) {
	if a.folder, err = filepath.Abs(a.folder); err != nil {
		return err
	}
	jar, task := filepath.Join(a.folder, "quarry-bridge.jar"), filepath.Join(a.folder, "quarry-task")
	a.log, err = os.OpenFile(filepath.Join(a.folder, "spark.log"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err := errors.Join(err, os.WriteFile(jar, bridgeJar, 0o600), os.WriteFile(task, binary, 0o700)); err != nil {
		return err
	}

	args := append(submitFlags(options), jar, task, strconv.FormatInt(wire.TaskFootprint(options.Memory), 10))
	cmd := exec.Command(sparkSubmit, append(args, wire.TaskEnvironment(options.Memory)...)...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = a.log, a.log, ownGroup()
	if isLocal(options.Master) {
		// Nothing outside this machine needs Spark's ports. The user's own setting comes later, and wins.
		cmd.Env = append([]string{"SPARK_LOCAL_IP=127.0.0.1"}, os.Environ()...)
	}
	if a.bridge, err = wire.StartChild(cmd); err != nil {
		return err
	}
	if options.Waiting != nil {
		defer time.AfterFunc(longStart, func() { options.Waiting(a.log.Name()) }).Stop()
	}
	_, err = a.ask(ctx, wire.Describe, nil)
	return err
}

func submitFlags(options Options) []string {
	flags := []string{"--class", "quarry.bridge.Bridge", "--deploy-mode", "client", "--conf", "spark.app.name=" + filepath.Base(os.Args[0])}
	if options.Master != "" {
		flags = append(flags, "--master", options.Master)
	}
	if options.TempDir != "" && isLocal(options.Master) {
		flags = append(flags, "--conf", "spark.local.dir="+options.TempDir)
	}
	for _, property := range options.Conf {
		flags = append(flags, "--conf", property)
	}
	return flags
}

// isLocal reports whether a master runs its executors on this machine.
func isLocal(master string) bool { return strings.HasPrefix(master, "local") }
