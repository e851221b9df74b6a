package column_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/quarry/quarry/table/column"
)

func decide(name, cells string, options column.Options) column.Verdict {
	return column.Decide([]column.Candidate{{Name: name, Cells: strings.Split(cells, "|")}}, options)[0]
}

func TestRoles(t *testing.T) {
	for _, c := range []struct {
		name, cells string
		want        column.Role
	}{
		{"x", "1|2|3|4|5|6|7|8|9|10", column.Number},
		{"paid", "10|25|31|47", column.Number},
		{"index", "104|99|230|120", column.Number},
		{"has_id", "0|1|1|0", column.Number},
		{"month", "01|02|03|04|05|06|07|08|09", column.Number},
		{"x", "1|2|3|4O|5|6|7|8", column.Number},
		{"x", "4|-|..|None|-", column.Number},
		{"PassengerId", "1|2|3", column.ID},
		{"store_id", "7|7|9", column.ID},
		{"Order", "1|2|3|5|6", column.ID},
		{"order no", "51|17|940", column.ID},
		{"x", "0526|0527|0911|1000|1207|0001|0400|0777", column.ID},
		{"x", "a1|b2|c3|d4|e5|f6|g7|h8", column.ID},
		{"ticket", "1601|2666|PC 17599", column.Text},
		{"children", "0|1|3+|2|0|1|3+|0|2", column.Category},
		{"x", "None|Low|None|High", column.Category},
		{"x", "1st|2nd|1st", column.Category},
		{"x", "3 kg|4 g|3 kg", column.Category},
		{"version", "1.2.3|1.2.4|1.2.3", column.Category},
		{"x", "|NA|", column.Nothing},
		{"x", "2024-01-31|NA|2024-02-29", column.Date},
	} {
		if v := decide(c.name, c.cells, column.Options{}); v.Role != c.want || v.Reason == "" {
			t.Errorf("%s = %s is %s (%s), want %s", c.name, c.cells, v.Role, v.Reason, c.want)
		}
	}
}

func TestValueOfTheFirstCell(t *testing.T) {
	const day = 19787 // 5 March 2024
	for cells, want := range map[string]float64{
		"$(6.00)|$5.50": -6, "($6.00)|$5.50": -6, "-$1,200.50|$3": -1200.5, "$1,200|$950": 1200, "$.50|$1.25": 0.5,
		"1.200,50 €|3,00 €": 1200.5, "EUR 12|EUR 7": 12, "12.5%|-3 %": 12.5, "36 months|60 months": 36, "7|$5": 7, "(1,200.00)|350.25|20.00": -1200,
		"2024-03-05": day, "2024/3/5": day, "05.03.2024": day, "05/03/2024|13/03/2024": day, "3/5/24|3/13/24": day,
		"5 Mar 2024": day, "March 5, 2024": day, "05-Mar-24": day, "2024-03": day - 4,
		"2024-03-05T06:00:00Z": day + 0.25, "2024-03-05 08:00:00.000+02:00": day + 0.25, "3/5/2024 6:00 PM|3/13/2024 1:00 AM": day + 0.75, "12:30 am": 0.5,
	} {
		v := decide("x", cells, column.Options{})
		first, _, _ := strings.Cut(cells, "|")
		if got, status := v.Notation.Parse([]byte(first)); !v.Role.IsQuantity() || v.Doubt != nil || status != column.Valid || math.Abs(got-want) > 1e-9 {
			t.Errorf("%s: got %v (status %d) from %+v, want %v", cells, got, status, v, want)
		}
	}
}

func TestTwoReadingsAreInDoubt(t *testing.T) {
	for _, cells := range []string{"03/04/2024|05/04/2024", "1,234|950", "1.234|12.500|870"} {
		if decide("x", cells, column.Options{}).Doubt == nil {
			t.Errorf("%s is not in doubt", cells)
		}
		if v := decide("x", cells, column.Options{Decimal: ",", Dates: column.MonthFirst}); v.Doubt != nil {
			t.Errorf("%s is in doubt despite the options: %v", cells, v.Doubt)
		}
	}
}

func TestDatesAgreeWithPackageTime(t *testing.T) {
	layouts := map[string]column.DateOrder{
		time.RFC3339: column.YearFirst, "02/01/2006 15:04:05 -0700": column.DayFirst, "1/2/2006 15:04:05-07:00": column.MonthFirst, "Jan 2, 2006 15:04:05Z07:00": column.DayFirst,
	}
	rapid.Check(t, func(t *rapid.T) {
		seconds := rapid.Int64Range(-1e10, 1e10).Draw(t, "seconds")
		instant := time.Unix(seconds, 0).In(time.FixedZone("", 900*rapid.IntRange(-48, 48).Draw(t, "zone")))
		for layout, order := range layouts {
			notation := column.Notation{Dates: order}
			if got, _ := notation.Parse([]byte(instant.Format(layout))); math.Abs(got*86400-float64(seconds)) > 1e-3 {
				t.Fatalf("%s is day %v", instant.Format(layout), got)
			}
		}
	})
}
