package table_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/table"
)

// With tiny thresholds, small files take many splits, chunks, blocks, row groups and frames.
func TestWithTinyThresholds(t *testing.T) {
	threshold.Shrink(t)
	t.Run("formats", TestFormatsAtEverySplit)
	t.Run("delimited", TestWhatIsRead)
	t.Run("errors", TestWhatIsRefused)
	t.Run("quoted newlines", TestBanking77MatchesEncodingCSV)
	t.Run("LIBSVM and ARFF", TestPublicLIBSVMAndARFF)
	t.Run("Parquet", TestParquetFromOtherPrograms)
	t.Run("Parquet vectors", TestParquetListsAreVectors)
	t.Run("round trip", TestTypedFormatsReadBackAsWritten)
	t.Run("long line", TestALongLastLine)
	t.Run("small files", TestManySmallFilesInEveryCoding)
	t.Run("awkward cells", TestWriteSpellsAwkwardCells)
}

func TestCompressedInputHasTheSplitsOfPlainInput(t *testing.T) {
	threshold.Shrink(t)
	want, text := randomTable(t, rand.New(rand.NewPCG(7, 8)), 1000)
	paths := savedAs(t, "a.txt", text, "a.txt.gz", gzipped(t, text))
	var shapes [2][]blockShape
	for i, path := range paths {
		_, rows, _, err := everyCell(t, table.Options{Quotes: "double"}, path, path)
		testkit.Check(t, err)
		if !reflect.DeepEqual(rows, slices.Concat(want, want)) {
			t.Errorf("%s gave other rows than were written", path)
		}
		shapes[i], err = shapesOf(t.Context(), testkit.Session(t), "", path, path)
		testkit.Check(t, err)
	}
	if !slices.Equal(shapes[0], shapes[1]) || shapes[0][len(shapes[0])-1].Partition < 8 {
		t.Errorf("plain: %v\ngzip: %v", shapes[0], shapes[1])
	}
}

func TestManyFramesAndRowGroupsReadBack(t *testing.T) {
	threshold.Shrink(t)
	result := listing{Partitions: 3, Rows: 300, BatchRows: 7}.in(testkit.Session(t))
	for _, format := range []table.Format{"csv", "tsv.gz", "jsonl.zst", "parquet"} {
		file, _ := rendered(t, result, format)
		_, rows, numbers, err := everyCell(t, table.Options{}, savedAs(t, "a."+string(format), file)...)
		testkit.Check(t, err)
		if len(rows) != 600 {
			t.Fatalf("%s: %d rows", format, len(rows))
		}
		for i, row := range rows {
			tags := []string{`"red"`, `"green"`, `"blue"`}[:i%4]
			want := []string{fmt.Sprint("row", i), fmt.Sprint(i), fmt.Sprint(float64(i) / 7), "[" + strings.Join(tags, ",") + "]"}
			if i%11 == 3 {
				want[2] = ""
			}
			row[2] = strings.TrimSuffix(row[2], ".0") // as JSON Lines marks a whole float
			if numbers[i] != int64(i+1) || !slices.Equal(row, want) {
				t.Fatalf("%s: row %d is %q, not %q", format, numbers[i], row, want)
			}
		}
	}
}

func TestSlicesOfManyBlocksKeepTheirRowNumbers(t *testing.T) {
	const rows = 20_000
	var given table.Slices
	var want []int64
	for row := int64(1); row <= rows; row++ {
		x, id := float64(row), fmt.Sprint(row)
		switch {
		case row%7 == 0:
			x = math.NaN()
		case row%11 == 0:
			id = ""
		default:
			want = append(want, row)
		}
		given.Numbers = append(given.Numbers, []float64{x})
		given.Text = append(given.Text, []string{id})
	}
	data, err := table.FromSlices(testkit.Session(t), given)
	testkit.Check(t, err)
	blocks, err := data.Complete().Blocks.Collect(t.Context())
	testkit.Check(t, err)
	var got []int64
	for _, b := range blocks {
		for i := range b.Len {
			if b.Numbers[i] != float64(b.Row(i)) || b.Text[0][i] != fmt.Sprint(b.Row(i)) {
				t.Fatalf("row %d holds %v and %q", b.Row(i), b.Numbers[i], b.Text[0][i])
			}
			got = append(got, b.Row(i))
		}
	}
	if len(blocks) < 2 || !slices.Equal(got, want) {
		t.Errorf("%d rows in %d blocks, want %d rows", len(got), len(blocks), len(want))
	}
}
