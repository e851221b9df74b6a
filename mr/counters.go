package mr

import (
	"slices"
	"strconv"
	"strings"
)

// A stepCounter is one step's share of a counter.
type stepCounter struct {
	step *node
	name string
}

// Count adds n to a named counter; see [Session.Counter].
func (t *Task) Count(name string, n int64) { t.counts[stepCounter{t.at, name}] += n }

// namedCounts returns the counts as an engine carries them: each under its step's number, a space and its name.
func (t *Task) namedCounts() map[string]int64 {
	if len(t.counts) == 0 {
		return nil
	}
	named := make(map[string]int64, len(t.counts))
	for c, n := range t.counts {
		named[strconv.Itoa(slices.Index(t.stage.steps, c.step))+" "+c.name] = n
	}
	return named
}

type counter struct{ total, mostInOneStage int64 }

// addCounts takes the counts of one run of a stage. A step that has run before counts its records only once.
func (s *Session) addCounts(ran *stage, named map[string]int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	inStage := map[string]int64{}
	for key, n := range named {
		prefix, name, _ := strings.Cut(key, " ")
		number, _ := strconv.Atoi(prefix)
		step := ran.steps[number]
		if step.counted == nil {
			step.counted = map[string]int64{}
		}
		inStage[name] += n
		c := s.counters[name]
		// A run that stopped early, as for Head, has counted less.
		if before := step.counted[name]; max(n, -n) > max(before, -before) {
			c.total += n - before
			step.counted[name] = n
		}
		s.counters[name] = c
	}
	for name, n := range inStage {
		s.counters[name] = counter{s.counters[name].total, max(s.counters[name].mostInOneStage, n)}
	}
}

// Counter returns the sum of what [Task.Count] has added to a counter. Each Apply of a job
// counts, but a dataset that is computed again, because it is used again, counts only once.
func (s *Session) Counter(name string) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counters[name].total
}

// Counters returns every [Session.Counter] whose name starts with prefix, by the rest of its name.
func (s *Session) Counters(prefix string) map[string]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := map[string]int64{}
	for name, c := range s.counters {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			found[rest] = c.total
		}
	}
	return found
}

// StageCounter returns the most that one run of one stage has added to a counter.
// It suits a counter to which every pass of a loop adds the same records.
func (s *Session) StageCounter(name string) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counters[name].mostInOneStage
}
