package table_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/table"
)

// blocksOf reads some files.
func blocksOf(t *testing.T, options table.Options, request table.Request, namesAndContents ...string) ([]table.Block, error) {
	options.DropMissing = true
	in, err := table.Open(t.Context(), testkit.Session(t), savedAs(t, namesAndContents...), options)
	if err != nil {
		return nil, err
	}
	data, err := in.Read(t.Context(), request)
	if err != nil {
		return nil, err
	}
	return data.Blocks.Collect(t.Context())
}

// A long run of numbers and a single text column are each copied in their own way.
func TestSomeColumnsOfAWideTable(t *testing.T) {
	threshold.Shrink(t)
	const rows, width = 100, 12
	var text strings.Builder
	for row := range rows {
		for column := range width {
			fmt.Fprint(&text, 100*row+column, ",")
		}
		fmt.Fprintf(&text, "\"say \"\"%d\"\"\"\n", row)
	}
	request := table.Request{Numbers: []int{2, 3, 4, 5, 6, 7, 8, 9, 10}, Text: []int{width}}
	blocks, err := blocksOf(t, table.Options{Header: table.NoHeader}, request, "a.csv", text.String())
	testkit.Check(t, err)
	row := 0
	for _, b := range blocks {
		for i := range b.Len {
			for slot, column := range request.Numbers {
				if got := b.Numbers[i*len(request.Numbers)+slot]; got != float64(100*row+column) {
					t.Fatalf("row %d, column %d is %v", row, column, got)
				}
			}
			if b.Text[0][i] != fmt.Sprintf(`say "%d"`, row) {
				t.Fatalf("row %d has %q", row, b.Text[0][i])
			}
			row++
		}
	}
	if row != rows {
		t.Errorf("%d rows", row)
	}
}

func TestAnErrorInAnUnnumberedSplitFindsItsLine(t *testing.T) {
	threshold.Shrink(t)
	text := strings.Repeat(`{"x":1}`+"\n\n", 40_000) + `{"x":"high"}`
	_, err := blocksOf(t, table.Options{SplitBytes: 1 << 16}, table.Request{Numbers: []int{0}, Unnumbered: true}, "a.jsonl", text)
	wantError(t, err, "line 80001,")
}

func TestATableThatStartsFarDown(t *testing.T) {
	const lines = 5000
	above := strings.Repeat("# a comment\n", lines)
	for _, skipped := range []int{0, lines} {
		files := savedAs(t, "a.csv", above+"x,y\n1,12\n", "b.csv", above+"y,x\n14,2\n")
		if got, _, err := asTyped(t, table.Options{SkipLines: skipped}, files...); err != nil || got != xy {
			t.Errorf("skipping %d lines: %q, %v", skipped, got, err)
		}
	}
	for name, c := range map[string]struct {
		text    string
		skipped int
	}{
		"a.jsonl": {above + `{"x":1,"y":12}` + "\n" + `{"x":2,"y":14}`, lines},
		"a.arff":  {strings.ReplaceAll(above, "#", "%") + "@relation r\n@attribute x real\n@attribute y real\n@data\n1,12\n2,14\n", 0},
	} {
		if got, _, err := asTyped(t, table.Options{SkipLines: c.skipped}, savedAs(t, name, c.text)...); err != nil || got != xy {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestALargeParquetDictionary(t *testing.T) {
	const rows = 9000
	name := func(i int) string { return fmt.Sprint("user", i/3) }
	result := table.NewResult(testkit.Session(t), everyKind[:1], rows, func(i int, row *table.Row) { row.Text(name(i)) })
	file, _ := rendered(t, result, table.Parquet)
	_, got, _, err := everyCell(t, table.Options{}, savedAs(t, "a.parquet", file)...)
	if err != nil || len(got) != rows {
		t.Fatalf("%d rows, %v", len(got), err)
	}
	for i, row := range got {
		if row[0] != name(i) {
			t.Fatalf("row %d is %q", i, row)
		}
	}
}

// Far columns get a short sample once it shows a fraction, but must come to the roles that near ones do.
func TestFarColumnsOfAWideParquetFileKeepTheirRoles(t *testing.T) {
	const rows, kinds, width = 150, 3, 210
	fields := make([]table.Field, width)
	for j := range fields {
		fields[j] = table.Field{Name: fmt.Sprint("x", j, []string{"", "", "_id"}[j%kinds]), Kind: table.Float}
	}
	result := table.NewResult(testkit.Session(t), fields, rows, func(i int, row *table.Row) {
		for j := range width {
			row.Float([kinds]float64{float64(i) + 0.5, float64(i % 2), float64(i)}[j%kinds])
		}
	})
	file, _ := rendered(t, result, table.Parquet)
	in, err := table.Open(t.Context(), testkit.Session(t), savedAs(t, "a.parquet", file), table.Options{})
	testkit.Check(t, err)
	for j := range kinds {
		near, far := in.Columns()[j], in.Columns()[width-kinds+j]
		if far.Role != near.Role || (len(far.Sample) < len(near.Sample)) != (j == 0) {
			t.Errorf("%s is a %s by %d cells, and %s a %s by %d", far.Name, far.Role, len(far.Sample), near.Name, near.Role, len(near.Sample))
		}
	}
}

func TestSparseRowsWithAMissingValueAreLeftOut(t *testing.T) {
	blocks, err := blocksOf(t, table.Options{}, table.Request{Sparse: true}, "a.svm", "1 1:2\n1 1:3 2:NA\n0 3:4\n")
	if err != nil || len(blocks) != 1 {
		t.Fatalf("%d blocks, %v", len(blocks), err)
	}
	b := blocks[0]
	dense := make([]float64, 4*b.Len)
	b.Sparse.Fill(dense, 0, 4)
	if !slices.Equal(dense, []float64{0, 2, 0, 0, 0, 0, 0, 4}) || b.Row(1) != 3 {
		t.Errorf("got %+v", b)
	}
}

func TestIDsSortByValueAndThenByBytes(t *testing.T) {
	ids := []string{"-99999999999999999999", "-10", "-9", "-0", "0", "007", "7", "10", "99999999999999999999", "100000000000000000000", "", "1.5", "a"}
	for i, a := range ids {
		for _, b := range ids[i+1:] {
			if table.CompareIDs(a, b) >= 0 || table.CompareIDs(b, a) <= 0 || table.IDKey(a) > table.IDKey(b) {
				t.Errorf("%q does not sort before %q", a, b)
			}
		}
	}
}
