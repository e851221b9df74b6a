// Package sparktest lets the tests of a package share one Spark application, on loopback.
package sparktest

import (
	"cmp"
	"context"
	"log"
	"os"
	"sync"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/spark"
)

// jvmOptions suit short runs on few cores.
const jvmOptions = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

// Options returns those of a cluster with two executor processes, or of the master in QUARRY_TEST_MASTER.
func Options() spark.Options {
	return spark.Options{
		Master: cmp.Or(os.Getenv("QUARRY_TEST_MASTER"), "local-cluster[2,1,2048]"),
		Conf: []string{
			"spark.driver.host=127.0.0.1",
			"spark.hadoop.fs.viewfs.mounttable.test.link./root=file:///", // a file system that needs no server
			"spark.driver.maxResultSize=8m",                              // so that a modest result has to come in pages
			"spark.driver.extraJavaOptions=" + jvmOptions,
			"spark.executor.extraJavaOptions=" + jvmOptions,
		},
	}
}

// Require skips a test where Spark is not installed.
func Require(t testing.TB) {
	t.Helper()
	if _, err := spark.Find(); err != nil {
		testkit.Skip(t, "this test needs Spark: set SPARK_HOME, or put spark-submit on PATH")
	}
}

var (
	started *spark.Engine
	scratch string
	start   = sync.OnceValue(func() (err error) {
		if scratch, err = os.MkdirTemp("", "sparktest-"); err != nil {
			return err
		}
		options := Options()
		options.TempDir = scratch
		if canBuildFaults() {
			if err := addFaults(&options, scratch); err != nil {
				return err
			}
		}
		started, err = spark.Start(context.Background(), options)
		return err
	})
)

// Session returns a new session on the shared application, which it starts if need be.
func Session(t testing.TB) *mr.Session {
	t.Helper()
	Require(t)
	testkit.Check(t, start())
	return mr.Open(Engine{started})
}

// Engine is the shared application.
type Engine struct{ *spark.Engine }

// Close leaves it running for the next test.
func (Engine) Close() error { return nil }

// Tests are a package's tests, for TestMain to run.
type Tests struct{ *testing.M }

// Run runs the tests and then ends the application. Spark's log is kept if they fail.
func (m Tests) Run() int {
	status := m.M.Run()
	if started != nil {
		if err := started.Close(); err != nil {
			log.Print(err)
			return 1
		}
		if status == 0 {
			_ = os.RemoveAll(scratch)
		}
	}
	return status
}
