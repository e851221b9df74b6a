// Package progress shows a long run's stage or pass on one line of a terminal.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/quarry/quarry/mr"
)

const (
	startDelay     = 500 * time.Millisecond
	redrawInterval = 100 * time.Millisecond
	barCells       = 20
	eraseLine      = "\r\x1b[K"
)

// A Line shows a session's progress. A nil Line shows nothing.
type Line struct {
	out    io.Writer
	width  int
	colour bool

	mu      sync.Mutex
	timer   *time.Timer // nil once stopped
	visible bool
	state
}

type state struct {
	stage               string
	done, partitions    int
	stageStart, passEnd time.Time
	pass                mr.Pass
	passTime            time.Duration
}

// Start returns a line that appears once half a second has passed.
func Start(out io.Writer, width int, colour bool) *Line {
	l := &Line{out: out, width: width, colour: colour, state: state{stage: "starting"}}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = time.AfterFunc(startDelay, l.redraw)
	return l
}

// Watcher returns the callbacks for a session. They only update the state, which a timer draws.
func (l *Line) Watcher() mr.Watcher {
	if l == nil {
		return mr.Watcher{}
	}
	return mr.Watcher{
		Stage: func(name string, done, partitions int) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.stage, l.done, l.partitions = name, done, partitions
			if done == 0 {
				l.stageStart = time.Now()
			}
		},
		Pass: func(pass mr.Pass) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.passTime = 0
			if pass.Number > 1 {
				l.passTime = time.Since(l.passEnd)
			}
			l.pass = pass
			l.passEnd = time.Now()
		},
	}
}

func (l *Line) redraw() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer == nil {
		return
	}
	text := []rune(l.describe(time.Now()))
	shown := string(text[:min(len(text), l.width-1)])
	if l.colour {
		shown = "\x1b[36m" + shown + "\x1b[0m"
	}
	fmt.Fprint(l.out, eraseLine, shown)
	l.visible = true
	l.timer.Reset(redrawInterval)
}

// describe shows the pass while passes follow each other quickly, and otherwise the stage.
func (s state) describe(now time.Time) string {
	pass := fmt.Sprintf("pass %d  %s %.6g", s.pass.Number, s.pass.Measure, s.pass.Objective)
	if s.pass.Number > 0 && now.Sub(s.passEnd) < time.Second {
		if s.passTime > 0 {
			pass += fmt.Sprintf("  %.1f passes/s", 1/s.passTime.Seconds())
		}
		return pass
	}
	if s.partitions == 0 {
		return s.stage + "…"
	}
	filled := barCells * s.done / s.partitions
	text := fmt.Sprintf("%s  %s%s %3d%%", s.stage, strings.Repeat("█", filled), strings.Repeat("░", barCells-filled), 100*s.done/s.partitions)
	if spent := now.Sub(s.stageStart); s.done > 0 && spent > 0 {
		left := spent / time.Duration(s.done) * time.Duration(s.partitions-s.done)
		text += fmt.Sprintf("  %.1f parts/s  %v left", float64(s.done)/spent.Seconds(), (left + time.Second - 1).Truncate(time.Second))
	}
	return text
}

// Above erases the line and calls write, which prints whole lines. The next redraw comes below them.
func (l *Line) Above(write func()) {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.visible {
			fmt.Fprint(l.out, eraseLine)
		}
		l.visible = false
	}
	write()
}

// Stop erases the line for good.
func (l *Line) Stop() {
	l.Above(func() {
		if l != nil && l.timer != nil {
			l.timer.Stop()
			l.timer = nil
		}
	})
}
