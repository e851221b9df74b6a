package table_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

type Stamp struct {
	At  time.Time
	Due *time.Time `layout:"02/01/2006"`
}

type sale struct {
	SaleID int64
	Stamp
	Units   int16
	Size    *uint8
	Price   float64 `table:"unit price"`
	Rebate  *float32
	Paid    bool
	Gift    *bool
	Buyer   string
	Coupon  *string
	Parent  *int64
	Tags    []string
	Skipped int `table:"-"`
}

var sales = table.Define[sale]("test.sales")

func sometimes[T any](random *rand.Rand, value T) *T {
	if random.IntN(3) == 0 {
		return &value
	}
	return nil
}

func randomSales(n int) []sale {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]sale, n)
	for i := range rows {
		rows[i] = sale{
			SaleID: int64(random.Uint64()) >> random.IntN(64),
			Stamp: Stamp{
				At:  time.UnixMicro(random.Int64N(3e17) - 5e16).UTC(),
				Due: sometimes(random, time.Date(2024, 1, i, 0, 0, 0, 0, time.UTC)),
			},
			Units: int16(random.Uint32()), Size: sometimes(random, uint8(i)),
			Price: random.NormFloat64(), Rebate: sometimes(random, random.Float32()),
			Paid: random.IntN(2) == 0, Gift: sometimes(random, i%2 == 0),
			Buyer: []string{"", "NA", "Ann, \"A\"", "007"}[i%4], Coupon: sometimes(random, fmt.Sprint("c", i)),
			Parent: sometimes(random, random.Int64N(1e9)>>random.IntN(30)),
			Tags:   [][]string{nil, {"a"}, {"b \"c\"", ""}}[i%3],
		}
	}
	rows[0].SaleID, rows[1].SaleID = math.MinInt64, math.MaxInt64
	return rows
}

func TestStructsSurviveEveryFormat(t *testing.T) {
	want := randomSales(300)
	for _, tiny := range []bool{false, true} {
		if tiny {
			threshold.Shrink(t)
		}
		for _, name := range []string{"a.csv", "a.tsv.gz", "a.jsonl", "a.parquet", "parts/"} {
			got := mrtest.Same(t, func(session *mr.Session) ([]sale, error) {
				path := t.TempDir() + "/" + name
				if _, err := table.WriteFile(t.Context(), path, sales.Result(mr.FromSlice(session, want).Dataset)); err != nil {
					return nil, err
				}
				rows, err := sales.Open(t.Context(), session, []string{path}, table.Options{})
				if err != nil {
					return nil, err
				}
				return rows.Collect(t.Context())
			})
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s:\n%.2000s", name, diff)
			}
		}
	}
}

func structsOf[T any](t *testing.T, schema table.Schema[T], options table.Options, text string) ([]T, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.csv")
	testkit.Check(t, os.WriteFile(path, []byte(text), 0o600))
	rows, err := schema.Open(t.Context(), testkit.Session(t), []string{path}, options)
	if err != nil {
		return nil, err
	}
	return rows.Collect(t.Context())
}

type event struct {
	EventID int64
	At      *time.Time
	small   *int8
	Done    *bool
	Weight  *float32
}

var events = table.Define[event]("test.events")

const eventHeader = "Event Id,at,SMALL,done,weight\n"

func TestWholeNumbersAreExact(t *testing.T) {
	for cell, want := range map[string]int64{
		"1700000000000000001": 1700000000000000001, "1700000000000000002": 1700000000000000002, "9007199254740993.0": 9007199254740993,
		"-5": -5, "+5": 5, "3.0": 3, "1e3": 1000, "007": 7, `"12"`: 12, "99999999": 99999999, "100000000": 100000000,
	} {
		got, err := structsOf(t, events, table.Options{}, eventHeader+"1,,,,0.5\n2,,NA,NA,NA\n"+cell+",,,,\n")
		if err != nil || len(got) != 3 || got[2] != (event{EventID: want}) || got[1] != (event{EventID: 2}) {
			t.Errorf("%s gives %v, %v", cell, got, err)
		}
	}
}

func TestTimesInTheUsualForms(t *testing.T) {
	for _, cell := range []string{
		"2024-01-31", "2024-01-31 00:00", "2024-01-31T00:00:00", "2024-01-31 00:00:00.000", "2024-01-31T00:00:00Z",
		"2024-01-31 01:00:00+01", "2024-01-30T19:00:00-05:00", "2024-01-31 05:30:00 +0530", "2024-01-31 00:00:00 UTC",
	} {
		got, err := structsOf(t, events, table.Options{}, eventHeader+"1,"+cell+",,,\n")
		if err != nil || *got[0].At != time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC) {
			t.Errorf("%s gives %v, %v", cell, got, err)
		}
	}
}

func TestACellThatDoesNotSuitItsFieldIsABadRow(t *testing.T) {
	for row, want := range map[string]string{
		",,1,,":                   `column "Event Id": the value is missing, so make the field EventID a pointer`,
		"1.5,,,,":                 `"1.5" is not an exact whole number`,
		"1.7e18,,,,":              `"1.7e18" is not an exact whole number`,
		"12:3,,,,":                `"12:3" is not a number`,
		"9223372036854775808,,,,": "does not fit in the field EventID",
		"1,,128,,":                `"128" does not fit in the field small`,
		"1,,,,1e40":               "does not fit in the field Weight",
		"1,03/04/2024,,,":         `"03/04/2024" is not a time`,
		"1,2024-02-30,,,":         `"2024-02-30" is not a time`,
		"1,,,maybe,":              `"maybe" is not true or false`,
	} {
		text := eventHeader + "1,,,yes,0.5\n" + row + "\n3,,-128,,\n"
		if _, err := structsOf(t, events, table.Options{}, text); err == nil || !strings.Contains(err.Error(), "a.csv, line 3, ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", row, err, want)
		}
		got, err := structsOf(t, events, table.Options{SkipBadRows: true}, text)
		if err != nil || len(got) != 2 || !*got[0].Done || got[1].EventID != 3 || *got[1].small != -128 {
			t.Errorf("skipping %s gives %v, %v", row, got, err)
		}
	}
}

var unfit = table.Define[struct{ Counts map[string]int }]("test.unfit")

func TestAStructThatDoesNotSuitTheTableIsRefused(t *testing.T) {
	_, absent := structsOf(t, events, table.Options{}, "event,at,small,done,weight\n1,,,,\n")
	_, twice := structsOf(t, events, table.Options{}, "event_id,event id,at,small,done,weight\n1,2,,,,\n")
	_, unsuited := structsOf(t, unfit, table.Options{}, "counts\n1\n")
	fine := sales.Result(mr.FromSlice(testkit.Session(t), []sale{{Stamp: Stamp{At: time.Unix(0, 1)}}}).Dataset)
	_, nanosecond := table.WriteFile(t.Context(), filepath.Join(t.TempDir(), "a.parquet"), fine)
	for want, err := range map[string]error{
		`for the field EventID: there is no column`: absent, `could be "event_id" or "event id"`: twice, "field Counts": unsuited, "whole microseconds": nanosecond,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnOptionalColumnCostsNoRowsUnlessAsked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "orders.csv")
	testkit.Check(t, os.WriteFile(path, []byte("coupon,amount\n,10\nSTONE,20\nbad\n,30\nLIME,\nSLATE,50\n"), 0o600))
	rowsOf := func(dropMissing bool, choose func(table.Data) table.Data) string {
		in, err := table.Open(t.Context(), testkit.Session(t), []string{path}, table.Options{DropMissing: dropMissing, SkipBadRows: true})
		testkit.Check(t, err)
		data, err := in.Read(t.Context(), table.Request{Text: []int{0}, Numbers: []int{1}})
		testkit.Check(t, err)
		blocks, err := choose(data).Blocks.Collect(t.Context())
		testkit.Check(t, err)
		var rows []string
		for _, b := range blocks {
			for i := range b.Len {
				rows = append(rows, fmt.Sprint(b.Row(i), ":", b.Numbers[i]))
			}
		}
		return fmt.Sprint(rows, in.Report().Rows, in.Report().Skipped)
	}
	plain := func(data table.Data) table.Data { return data }
	got := []string{rowsOf(false, plain), rowsOf(true, plain), rowsOf(false, table.Data.Complete)}
	if diff := cmp.Diff([]string{"[1:10 2:20 4:30 5:NaN 6:50] 5 1", "[2:20 6:50] 2 4", "[2:20 6:50] 2 4"}, got); diff != "" {
		t.Error(diff)
	}
}

var parts = table.Define[struct {
	Part, Parent string
	Count        *int
	Weight       *float64
}]("test.parts")

func TestStructsKeepSpellingsAndHeedMarkers(t *testing.T) {
	got, err := structsOf(t, parts, table.Options{Markers: []string{"-999"}}, "part,parent,count,weight\n1,1.0,4,0.5\n2,1.0,-999,-999\n3,2.0,,\n")
	if err != nil || len(got) != 3 || got[1].Parent != "1.0" || *got[0].Count != 4 || got[1].Count != nil || got[1].Weight != nil || got[2].Count != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := structsOf(t, parts, table.Options{}, "part,parent,count,weight\n1,1,2024-01-31,1\n"); err == nil {
		t.Error("a date was read as a whole number")
	}
}
