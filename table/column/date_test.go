package column

import (
	"testing"
	"time"
)

func TestEveryMonthStartsWhereTheCalendarSays(t *testing.T) {
	for year := 1000; year <= 9999; year++ {
		for month := 1; month <= 13; month++ {
			want := time.Date(year, time.Month(month), 1, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
			if got := firstOfMonth(year, month); int64(got) != want {
				t.Fatalf("%d-%d: got day %d, want %d", year, month, got, want)
			}
		}
	}
}

func TestImpossibleDatesAreRefused(t *testing.T) {
	for _, cell := range []string{"2023-02-29", "2024-13-01", "2024-01-011", "xx24-01-01", "2024-01-01 24:00:00", "2024-01-01 10:60:00", "2024-01-01 10:00:000"} {
		if got, ok := parseDate(cell, YearFirst); ok {
			t.Errorf("%s gave %v", cell, got)
		}
	}
}
