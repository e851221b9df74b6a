package table_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

func sessionWith(t testing.TB, options local.Options) *mr.Session {
	session := mr.Open(local.New(options))
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func rendered(t testing.TB, result table.Result, format table.Format) (string, table.Written) {
	t.Helper()
	var out strings.Builder
	written, err := table.Write(t.Context(), &out, result, format)
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), written
}

var everyKind = []table.Field{{Name: "id", Kind: table.Text}, {Name: "n", Kind: table.Int}, {Name: "x", Kind: table.Float}, {Name: "tags", Kind: table.TextList}}

type listing struct{ Partitions, Rows, BatchRows, FailAt int }

// listingJob numbers its rows from 0 through all partitions, and has none in the first of several.
var listingJob = mr.DefineSource("test.listing", func(p listing) mr.Flow[table.Batch] {
	return mr.Generate(p.Partitions, func(t *mr.Task, out *mr.Out[table.Batch]) error {
		if t.Partition() == 0 && p.Partitions > 1 {
			return nil
		}
		first := max(t.Partition()-1, 0) * p.Rows
		for start := first; start < first+p.Rows; start += p.BatchRows {
			if p.FailAt > 0 && start-first >= p.FailAt {
				return errors.New("computed too much")
			}
			c := make([]table.Column, 4)
			n := min(p.BatchRows, first+p.Rows-start)
			for i := start; i < start+n; i++ {
				c[0].Text = append(c[0].Text, "row"+strconv.Itoa(i))
				c[1].Ints = append(c[1].Ints, int64(i))
				c[2].Floats = append(c[2].Floats, float64(i)/7)
				c[2].Missing = append(c[2].Missing, i%11 == 3)
				c[3].Text = append(c[3].Text, []string{"red", "green", "blue"}[:i%4]...)
				c[3].Ends = append(c[3].Ends, uint32(len(c[3].Text)))
			}
			out.Emit(table.Batch{Len: n, Columns: c})
		}
		return nil
	})
})

func (l listing) in(session *mr.Session) table.Result {
	return table.Result{Fields: everyKind, Batches: listingJob.Apply(session, l)}
}

func TestFormatOf(t *testing.T) {
	for name, want := range map[string]table.Format{
		"out/a.b.CSV": "csv", "tsv.gz": "tsv.gz", "x.jsonl.zst": "jsonl.zst", "parquet": "parquet",
		"x.parquet.gz": "", "x.txt": "", "x.gz": "", "": "", "a.csv/b": "",
	} {
		if got, err := table.FormatOf(name); got != want || (err != nil) != (want == "") {
			t.Errorf("FormatOf(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestWriteSpellsAwkwardCells(t *testing.T) {
	text := []string{"=1+1", "-5", "@sum(1)", `say "hi", twice`, `"a" b`, " pad", "a\tb", "\xff"}
	floats := []float64{1, 0.1, math.Copysign(0, -1), 1e21, math.NaN(), math.Inf(1), math.Inf(-1), 1e-7}
	lists := [][]string{nil, {"a"}, {"a", "é"}, {`q"`, `b\`}, {"\n\x01"}, {""}, nil, {"\xff"}}
	result := table.NewResult(sessionWith(t, local.Options{}), everyKind, len(text), func(i int, row *table.Row) {
		row.Text(text[i])
		if i == 6 {
			row.Missing(table.Int).Float(floats[i]).Missing(table.TextList)
		} else {
			row.Int(int64(-i)).Float(floats[i]).List(lists[i])
		}
	})
	for format, want := range map[table.Format][]string{
		table.CSV: {
			"id,n,x,tags", "'=1+1,0,1,[]", `-5,-1,0.1,"[""a""]"`, `'@sum(1),-2,-0,"[""a"",""é""]"`,
			`"say ""hi"", twice",-3,1e+21,"[""q\"""",""b\\""]"`, `"""a"" b",-4,NaN,"[""\n\u0001""]"`,
			`" pad",-5,Inf,"[""""]"`, "\"a\tb\",,-Inf,", "\xff,-7,1e-07,\"[\"\"\ufffd\"\"]\"",
		},
		table.TSV: {
			"id\tn\tx\ttags", "=1+1\t0\t1\t[]", "-5\t-1\t0.1\t" + `["a"]`, "@sum(1)\t-2\t-0\t" + `["a","é"]`,
			`say "hi", twice` + "\t-3\t1e+21\t" + `["q\"","b\\"]`, `"""a"" b"` + "\t-4\tNaN\t" + `["\n\u0001"]`,
			`" pad"` + "\t-5\tInf\t" + `[""]`, "\"a\tb\"\t\t-Inf\t", "\xff\t-7\t1e-07\t[\"\ufffd\"]",
		},
		table.JSONLines: {
			`{"id":"=1+1","n":0,"x":1.0,"tags":[]}`, `{"id":"-5","n":-1,"x":0.1,"tags":["a"]}`,
			`{"id":"@sum(1)","n":-2,"x":-0.0,"tags":["a","é"]}`, `{"id":"say \"hi\", twice","n":-3,"x":1e+21,"tags":["q\"","b\\"]}`,
			`{"id":"\"a\" b","n":-4,"x":null,"tags":["\n\u0001"]}`, `{"id":" pad","n":-5,"x":"Infinity","tags":[""]}`,
			`{"id":"a\tb","n":null,"x":"-Infinity","tags":null}`, "{\"id\":\"\ufffd\",\"n\":-7,\"x\":1e-07,\"tags\":[\"\ufffd\"]}",
		},
	} {
		got, written := rendered(t, result, format)
		if got != strings.Join(want, "\n")+"\n" {
			t.Errorf("%s:\n%s\nwant\n%s", format, got, strings.Join(want, "\n"))
		}
		if want := (table.Written{Rows: 8, Guarded: map[table.Format]int64{table.CSV: 2}[format]}); written != want {
			t.Errorf("%s: %+v, want %+v", format, written, want)
		}
	}
}

func TestWriteKeepsNamesApartAndRowsVisible(t *testing.T) {
	session := sessionWith(t, local.Options{})
	names := table.NewResult(session, []table.Field{{Name: "a"}, {Name: "A"}, {Name: "a_2"}, {Name: "a"}, {Name: "=b"}}, 0, nil)
	if got, _ := rendered(t, names, table.CSV); got != "a,A_3,a_2,a_4,'=b\n" {
		t.Errorf("header %q", got)
	}
	blank := table.NewResult(session, everyKind[:1], 1, func(_ int, row *table.Row) { row.Text("") })
	if got, _ := rendered(t, blank, table.TSV); got != "id\n\"\"\n" {
		t.Errorf("a row of one empty cell: %q", got)
	}
	wrong := table.NewResult(session, everyKind[:1], 1, func(_ int, row *table.Row) { row.Int(1) })
	if _, err := table.Write(t.Context(), io.Discard, wrong, table.CSV); err == nil || !strings.Contains(err.Error(), "column id") {
		t.Errorf("a cell of the wrong kind: %v", err)
	}
}

func TestNumeralsKeepTheirSpellingOnlyInDelimitedText(t *testing.T) {
	column := table.Column{Text: []string{"1,50", "NA", "late", "+9007199254740993"}, Floats: []float64{1.5, math.NaN(), math.NaN(), 1 << 53}}
	batches := mr.FromSlice(sessionWith(t, local.Options{}), []table.Batch{{Len: 4, Columns: []table.Column{column}}})
	result := table.Result{Fields: []table.Field{{Name: "x", Kind: table.Numeral}}, Batches: batches.Dataset}
	if _, err := table.Write(t.Context(), io.Discard, result, table.Parquet); err == nil || !strings.Contains(err.Error(), `"late"`) {
		t.Errorf("text among numbers in Parquet: %v", err)
	}
	for format, want := range map[table.Format]string{
		table.CSV:       `x "1,50" NA late +9007199254740993 `,
		table.JSONLines: `{"x":1.5} {"x":null} {"x":"late"} {"x":9007199254740993} `,
	} {
		got, _ := rendered(t, result, format)
		if strings.ReplaceAll(got, "\n", " ") != want {
			t.Errorf("%s:\n%s", format, got)
		}
	}
}

func TestLateIDsNeverPassThroughAFloat(t *testing.T) {
	for id, want := range map[string]string{"007": `{"x":"007"}`, "9007199254740993": `{"x":9007199254740993}`} {
		x, _ := strconv.ParseFloat(id, 64)
		batch := table.Batch{Len: 1, Columns: []table.Column{{Text: []string{id}, Floats: []float64{x}}}}
		batches := mr.FromSlice(sessionWith(t, local.Options{}), []table.Batch{batch})
		result := table.Result{Fields: []table.Field{{Name: "x", Kind: table.Numeral}}, Batches: batches.Dataset}
		if got, _ := rendered(t, result, table.JSONLines); got != want+"\n" {
			t.Errorf("got %s, want %s", got, want)
		}
		if _, err := table.Write(t.Context(), io.Discard, result, table.Parquet); err == nil || !strings.Contains(err.Error(), id) {
			t.Errorf("%s in Parquet: %v", id, err)
		}
	}
}

func TestWrittenFloatsAreShortestAndExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []float64{0.001, 0.00099999, 9999999.99999999, 1e7, 0.99999999, 5e-324, math.MaxFloat64}
	for range 50_000 {
		short := float64(random.Int64N(int64(math.Pow10(1+random.IntN(16))))) / math.Pow10(random.IntN(12))
		values = append(values, short, -short, math.Nextafter(short, 1), math.Float64frombits(random.Uint64()&^(1<<52)))
	}
	result := table.NewResult(sessionWith(t, local.Options{}), everyKind[2:3], len(values), func(i int, row *table.Row) { row.Float(values[i]) })
	text, _ := rendered(t, result, table.TSV)
	for i, got := range strings.Fields(text)[1:] {
		if got != strconv.FormatFloat(values[i], 'e', -1, 64) && got != strconv.FormatFloat(values[i], 'f', -1, 64) {
			t.Fatalf("%v is written as %s", values[i], got)
		}
	}
}

var awkwardText = rapid.StringOfN(rapid.RuneFrom([]rune("ab1 \t\n\",;\\[]é語\x00\x1f\x7f")), 0, 12, -1)

func TestStandardReadersAgreeWithWrite(t *testing.T) {
	session := sessionWith(t, local.Options{})
	rapid.Check(t, func(r *rapid.T) {
		id := awkwardText.Draw(r, "id")
		tags := rapid.SliceOfN(awkwardText, 0, 4).Draw(r, "tags")
		result := table.NewResult(session, everyKind, 1, func(_ int, row *table.Row) { row.Text(id).Int(1).Float(2).List(tags) })
		var got struct {
			ID   string
			Tags []string
		}
		text, _ := rendered(t, result, table.JSONLines)
		if err := json.Unmarshal([]byte(text), &got); err != nil || got.ID != id || !slices.Equal(got.Tags, tags) {
			r.Fatalf("%s: %v", text, err)
		}
		for format, comma := range map[table.Format]rune{table.CSV: ',', table.TSV: '\t'} {
			text, _ := rendered(t, result, format)
			reader := csv.NewReader(strings.NewReader(text))
			reader.Comma = comma
			reader.LazyQuotes = format == table.TSV
			rows, err := reader.ReadAll()
			if err != nil || json.Unmarshal([]byte(rows[1][3]), &got.Tags) != nil || rows[1][0] != id || !slices.Equal(got.Tags, tags) {
				r.Fatalf("%s: %v", text, err)
			}
		}
	})
}

func TestWrittenBytesIgnoreWorkersAndBatches(t *testing.T) {
	one := sessionWith(t, local.Options{Workers: 1, Memory: 1 << 20})
	several := sessionWith(t, local.Options{Workers: 3})
	files := map[table.Format]string{}
	for _, format := range []table.Format{"csv", "csv.gz", "csv.zst", "parquet"} {
		first, written := rendered(t, listing{Partitions: 3, Rows: 25_000, BatchRows: 777}.in(one), format)
		second, _ := rendered(t, listing{Partitions: 3, Rows: 25_000, BatchRows: 4000}.in(several), format)
		files[format] = first
		if first != second || written.Rows != 50_000 {
			t.Errorf("%s: %d and %d bytes, %d rows", format, len(first), len(second), written.Rows)
		}
	}
	for _, format := range []table.Format{"csv.gz", "csv.zst"} {
		if unpacked(t, files[format], format) != files["csv"] {
			t.Errorf("%s holds other text", format)
		}
		empty := format[len("csv"):]
		if packed, _ := rendered(t, table.NewResult(one, everyKind, 0, nil), "jsonl"+empty); packed == "" || unpacked(t, packed, format) != "" {
			t.Errorf("an empty %s is %q", empty, packed)
		}
	}
}

func unpacked(t *testing.T, packed string, format table.Format) string {
	t.Helper()
	var reader io.Reader
	var err error
	if strings.HasSuffix(string(format), ".gz") {
		reader, err = gzip.NewReader(strings.NewReader(packed))
	} else {
		reader, err = zstd.NewReader(strings.NewReader(packed), zstd.WithDecoderConcurrency(1))
	}
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestWriteFolder(t *testing.T) {
	session := sessionWith(t, local.Options{})
	const header = "id\tn\tx\ttags\n"
	for rows, want := range []map[string]string{
		{"_SUCCESS": "", "part-00002.tsv": header},
		{"_SUCCESS": "", "part-00001.tsv": header + "row0\t0\t0\t[]\n", "part-00002.tsv": header + "row1\t1\t0.14285714285714285\t[\"red\"]\n"},
	} {
		folder := filepath.Join(t.TempDir(), "out")
		written, err := table.WriteFolder(t.Context(), folder, listing{Partitions: 3, Rows: rows, BatchRows: 1}.in(session), table.TSV)
		if entries, _ := os.ReadDir(folder); err != nil || written.Rows != int64(2*rows) || len(entries) != len(want) {
			t.Fatalf("%+v, %v, %v", written, entries, err)
		}
		for name, text := range want {
			if got, err := os.ReadFile(filepath.Join(folder, name)); err != nil || string(got) != text {
				t.Errorf("%s: %q, %v", name, got, err)
			}
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestWriteReturnsTheWritersError(t *testing.T) {
	result := listing{Partitions: 3, Rows: 10, BatchRows: 5}.in(sessionWith(t, local.Options{}))
	for _, format := range []table.Format{table.CSV, table.Parquet} {
		if _, err := table.Write(t.Context(), fullDisk{}, result, format); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s: %v", format, err)
		}
	}
}

func TestHead(t *testing.T) {
	session := sessionWith(t, local.Options{})
	result := listing{Partitions: 4, Rows: 10, BatchRows: 4}.in(session)
	all, _ := rendered(t, result, table.TSV)
	lines := strings.SplitAfter(all, "\n")
	for n := range 33 {
		if got, _ := rendered(t, result.Head(n), table.TSV); got != strings.Join(lines[:min(n, 30)+1], "") {
			t.Errorf("Head(%d):\n%s", n, got)
		}
	}
	failing := listing{Partitions: 4, Rows: 100, BatchRows: 4, FailAt: 8}.in(session)
	if _, written := rendered(t, failing.Head(8), table.TSV); written.Rows != 8 {
		t.Errorf("%d rows", written.Rows)
	}
	if more, err := table.Preview(t.Context(), io.Discard, failing, 7, 80); !more || err != nil {
		t.Errorf("Preview: %v, %v", more, err)
	}
}

func previewed(t *testing.T, result table.Result, width int) string {
	t.Helper()
	var out bytes.Buffer
	if more, err := table.Preview(t.Context(), &out, result, 3, width); more || err != nil {
		t.Fatal(more, err)
	}
	return out.String()
}

func TestPreview(t *testing.T) {
	session := sessionWith(t, local.Options{})
	result := table.NewResult(session, everyKind, 3, func(i int, row *table.Row) {
		row.Text([]string{"日本語", "\x1b[2J\u202e\xff", strings.Repeat("long ", 20)}[i]).Int(int64(i * 50))
		row.Float([]float64{1.0 / 3, 1234.5, 29178323.5646}[i]).List(slices.Repeat([]string{"tag"}, i*i*10))
	})
	want := `id                        n                x  tags
日本語                    0         0.333333
\x1b[2J\u202e\xff        50      1234.5       tag, tag, tag, tag +6
long long long long l…  100  29178324         tag, tag, tag, tag +36
`
	if got := previewed(t, result, 68); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	want = `id               n        x tags
日本語           0   0.3333
\x1b[2J\u202e…  50     1234 tag, tag +8
long long lon… 100 29178324 tag, tag +38
`
	if got := previewed(t, result, 42); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	var fields []table.Field
	for i := range 40 {
		fields = append(fields, table.Field{Name: fmt.Sprint("c", i+1), Kind: table.Float})
	}
	wide := table.NewResult(session, fields, 1, func(_ int, row *table.Row) { row.Float(slices.Repeat([]float64{0.125}, 40)...) })
	want = "   c1     c2     c3  (36 more)    c40\n0.125  0.125  0.125  …          0.125\n"
	if got := previewed(t, wide, 40); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	for width := 1; width < 30; width++ {
		if lines := strings.Count(previewed(t, result, width), "\n"); lines != 4 {
			t.Errorf("%d lines at width %d", lines, width)
		}
	}
}

func ExampleWrite() {
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	fields := []table.Field{{Name: "fruit", Kind: table.Text}, {Name: "colours", Kind: table.TextList}}
	result := table.NewResult(session, fields, 1, func(_ int, row *table.Row) {
		row.Text("apple").List([]string{"green", "red"})
	})
	if _, err := table.Write(context.Background(), os.Stdout, result, table.JSONLines); err != nil {
		fmt.Println(err)
	}
	// Output: {"fruit":"apple","colours":["green","red"]}
}
