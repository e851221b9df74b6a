package main

import (
	"slices"
	"testing"
	"time"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

func TestALogOutOfOrderIsCutAtItsPauses(t *testing.T) {
	lines := []string{
		`a - - [03/Mar/2025:10:01:00 +0000] "GET /"`,
		`b - - [03/Mar/2025:09:10:00 +0000] "GET /"`,
		`a - - [03/Mar/2025:10:30:00 +0100] "GET /"`,
		`garbled`,
		`a - - [03/Mar/2025:09:00:00 +0000] "GET /"`,
	}
	got := mrtest.Same(t, func(session *mr.Session) ([]visit, error) {
		return cut.Apply(mr.FromSlice(session, lines).Dataset, 30*time.Minute).Collect(t.Context())
	})
	at := func(minutes int) time.Time { return time.Date(2025, 3, 3, 9, minutes, 0, 0, time.UTC) }
	want := []visit{{"a", at(0), at(30), 2}, {"b", at(10), at(10), 1}, {"a", at(61), at(61), 1}}
	if !slices.EqualFunc(got, want, func(a, b visit) bool {
		return a.Host == b.Host && a.Start.Equal(b.Start) && a.End.Equal(b.End) && a.Requests == b.Requests
	}) {
		t.Errorf("got %v, want %v", got, want)
	}
}
