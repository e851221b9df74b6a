package spark_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/quarry/quarry/internal/sparktest"
	"github.com/quarry/quarry/internal/testkit"
)

func TestAKilledDriverLeavesNothing(t *testing.T) {
	sparktest.Require(t)
	folder := t.TempDir()
	testkit.Check(t, os.Mkdir(filepath.Join(folder, "temp"), 0o700))
	driver := exec.CommandContext(t.Context(), os.Args[0])
	driver.Env, driver.Stderr = append(os.Environ(), hangingDriverVariable+"="+folder), os.Stderr
	driver.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testkit.Check(t, driver.Start())
	eventually(t, "a task started", func() bool { return len(names(t, folder, "partition*")) > 0 })
	testkit.Check(t, syscall.Kill(-driver.Process.Pid, syscall.SIGKILL)) // The whole group, as a terminal signals it.
	_ = driver.Wait()

	for _, process := range strings.Split(names(t, folder, "partition*")[0], "-")[1:3] {
		eventually(t, "the task process and the bridge ended", func() bool {
			_, err := os.Readlink("/proc/" + process + "/exe")
			return err != nil
		})
	}
	if left := append(names(t, folder, "temp", "*"), names(t, folder, "out")...); len(left) > 0 {
		t.Errorf("%v was left", left)
	}
}
