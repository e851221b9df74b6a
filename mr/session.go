package mr

import (
	"slices"
	"sync"
	"time"

	"github.com/quarry/quarry/mr/engine"
)

// A Session runs jobs on one engine and keeps their counters.
type Session struct {
	engine engine.Engine
	// sumBytes maps a stage's name to the size of the largest partial sum in its last run.
	sumBytes sync.Map

	mu       sync.Mutex
	stages   []StageStats
	counters map[string]counter
	watcher  Watcher
}

// StageStats are the totals of all the runs of a stage.
type StageStats struct {
	Name          string  `json:"name"`
	Runs          int     `json:"runs"`
	Seconds       float64 `json:"seconds"`
	RecordsIn     int64   `json:"records_in"`
	RecordsOut    int64   `json:"records_out"`
	ShuffledBytes int64   `json:"shuffled_bytes"`
	SpilledBytes  int64   `json:"spilled_bytes"`
	LargestGroup  int64   `json:"largest_group"`
}

// A Watcher follows a session's progress. Its calls come one at a time, should be quick, and may be nil.
type Watcher struct {
	// Stage is called as a stage starts and as its partitions end.
	Stage func(name string, done, partitions int)
	// Pass is called for each [Session.ReportPass].
	Pass func(Pass)
}

// A Pass is one turn of an iterative method.
type Pass struct {
	Number    int    // from 1
	Measure   string // what Objective is, such as "SSE"
	Objective float64
}

// Open returns a session that owns the engine.
func Open(e engine.Engine) *Session { return &Session{engine: e, counters: map[string]counter{}} }

// Close releases every dataset and stops the engine.
func (s *Session) Close() error { return s.engine.Close() }

// Engine returns the engine that runs the jobs.
func (s *Session) Engine() engine.Engine { return s.engine }

// Files returns the file system on which sources list and sample their files.
func (s *Session) Files() engine.FileSystem { return s.engine.Files() }

// Memory returns the engine's budget in bytes.
func (s *Session) Memory() int64 { return s.engine.Memory() }

// A MemoryError says that something which cannot spill is larger than the budget. It has the fields
// What, Need and Budget, and keeps its type on the way from a task in another process.
type MemoryError = engine.MemoryError

// Fit returns a [*MemoryError] if something that has to be held whole, such as a model,
// is over the budget. The size is a float so that a product of huge flags cannot overflow.
func (s *Session) Fit(what string, bytes float64) error {
	if budget := float64(s.Memory()); bytes > budget {
		return &MemoryError{What: what, Need: bytes, Budget: budget}
	}
	return nil
}

// Stages returns the stages that have run, in order of their first run.
func (s *Session) Stages() []StageStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.stages)
}

// Watch sets the session's watcher.
func (s *Session) Watch(w Watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watcher = w
}

// ReportPass tells the watcher that a loop has made a pass.
func (s *Session) ReportPass(pass Pass) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watcher.Pass != nil {
		s.watcher.Pass(pass)
	}
}

func (s *Session) beginStage(name string, partitions int) (advance func(int)) {
	done := 0
	advance = func(n int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		done += n
		if s.watcher.Stage != nil {
			s.watcher.Stage(name, min(done, partitions), partitions)
		}
	}
	advance(0)
	return advance
}

func (s *Session) record(name string, took time.Duration, c engine.Counters) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.stages, func(stats StageStats) bool { return stats.Name == name })
	if i < 0 {
		i, s.stages = len(s.stages), append(s.stages, StageStats{Name: name})
	}
	stats := &s.stages[i]
	stats.Runs++
	stats.Seconds += took.Seconds()
	stats.RecordsIn += c.RecordsIn
	stats.RecordsOut += c.RecordsOut
	stats.ShuffledBytes += c.ShuffledBytes
	stats.SpilledBytes += c.SpilledBytes
	stats.LargestGroup = max(stats.LargestGroup, c.LargestGroup)
}
