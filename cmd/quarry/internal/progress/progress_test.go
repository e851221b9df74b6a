package progress_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quarry/quarry/cmd/quarry/internal/progress"
	"github.com/quarry/quarry/mr"
)

func TestTheLineAppearsLateAndLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		line := progress.Start(&out, 80, false)
		watcher := line.Watcher()
		after := func(wait time.Duration, want string) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			if got := out.String(); got[strings.LastIndexByte(got, '\r')+1:] != want {
				t.Errorf("got %q, want it to end in %q", got, want)
			}
		}
		watcher.Stage("read", 0, 8)
		after(400*time.Millisecond, "")
		watcher.Stage("read", 2, 8)
		after(1600*time.Millisecond, "\x1b[Kread  █████░░░░░░░░░░░░░░░  25%  1.0 parts/s  6s left")
		watcher.Pass(mr.Pass{Number: 1, Measure: "SSE", Objective: 12.5})
		after(100*time.Millisecond, "\x1b[Kpass 1  SSE 12.5")
		line.Stop()
		after(time.Second, "\x1b[K")
	})
}
