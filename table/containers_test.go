package table_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

func zipOf(t testing.TB, namesAndContents ...string) string {
	var packed strings.Builder
	w := zip.NewWriter(&packed)
	for pair := range slices.Chunk(namesAndContents, 2) {
		member, err := w.Create(pair[0])
		testkit.Check(t, err)
		_, err = member.Write([]byte(pair[1]))
		testkit.Check(t, err)
	}
	testkit.Check(t, w.Close())
	return packed.String()
}

func gzipMember(t testing.TB, text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	testkit.Check(t, errors.Join(err, w.Close()))
	return packed.String()
}

func fixture(t testing.TB, name string) string {
	contents, err := os.ReadFile(filepath.Join("testdata", "formats", name))
	testkit.Check(t, err)
	return string(contents)
}

// folderOf writes files, whose names may have folders in them, and returns the top folder.
func folderOf(t testing.TB, namesAndContents ...string) string {
	folder := t.TempDir()
	for pair := range slices.Chunk(namesAndContents, 2) {
		path := filepath.Join(folder, pair[0])
		testkit.Check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(pair[1]), 0o600)))
	}
	return folder
}

func TestFoldersAndArchives(t *testing.T) {
	archive := zipOf(t, "d/b.csv", "x\n2\n", "d/a.csv", "x\n1\n", "README.txt", "Read me", "__MACOSX/d/._a.csv", "\x00")
	part := func(x float64) string { return parquetOf(t, "x", []float64{x}) }
	words, _ := rendered(t, table.NewResult(testkit.Session(t), []table.Field{{Name: "x", Kind: table.Int}, {Name: "note", Kind: table.Text}}, 1,
		func(_ int, row *table.Row) { row.Int(3).Text("late") }), table.Parquet)
	for _, c := range []struct {
		files      []string
		path, want string // want is the table, or a part of the error
		note       string
	}{
		{[]string{"a.zip", archive}, "a.zip/d", "[x] [] / 1 [1] / 2 [2]", ""},
		{[]string{"a.zip", archive}, "a.zip/d/b*", "[x] [] / 1 [2]", ""},
		{[]string{"a.zip", archive}, "a.zip", `holds "README.txt", "d/a.csv", "d/b.csv"; name the table`, ""},
		{[]string{"a.zip", archive}, "a.zip/c.csv", `has no file "c.csv"`, ""},
		{[]string{"a.zip", archive[:100]}, "a.zip", "cut short", ""},
		{[]string{"a", zipOf(t, "k=v/a.parquet", part(1))}, "a", `[x] [k] / 1 [1] "v"`, ""},
		{[]string{"a.zip", zipOf(t, "a.csv.gz", gzipMember(t, "x\n1\n"))}, "", "[x] [] / 1 [1]", ""},
		{[]string{"a.npz", zipOf(t, "X.npy", "", "y.npy", "")}, "a.npz", "name the table", ""},
		{[]string{"a.docx", zipOf(t, "[Content_Types].xml", "", "word/document.xml", "")}, "a.docx", "a Word document", ""},
		{[]string{"page=p%2F1/n=2/a.parquet", part(1), "page=q/n=__HIVE_DEFAULT_PARTITION__/a.parquet", part(3), "_SUCCESS", ""},
			"", `[x n] [page] / 1 [1 2] "p/1" / 2 [3 NaN] "q"`, `took "page", "n" from`},
		{[]string{"y=1/m=a/a.csv", "x\n5\n", "y=2/m=b/a.csv", "x\n6\n"}, "y=1", `[x] [m] / 1 [5] "a"`, ""},
		{[]string{"y=1/m=a/a.csv", "x\n5\n"}, "*/*/*.csv", `[x y] [m] / 1 [5 1] "a"`, ""},
		{[]string{"y=1/a.csv", "x\n5\n"}, "y=1/a.csv", `[x] [] / 1 [5]`, ""},
		{[]string{"x=1/a.csv", "x\n1\n"}, "", `[x] [] / 1 [1]`, ""},
		{[]string{"a.csv", "x\n1\n", "b.csv._COPYING_", "x\n2", "_c.csv", "x\n3\n", ".a.csv.crc", ""}, "", "[x] [] / 1 [1]", "passed over 2 files"},
		{[]string{"a.parquet", part(1), "_delta_log/0.json", "{}"}, "", "_delta_log is the log of a Delta table", ""},
		{[]string{"a.parquet", part(1), "_delta_log/0.json", "{}"}, "*.parquet", "_delta_log is the log of a Delta table", ""},
		{[]string{"a.parquet", fixture(t, "nulls.parquet"), "b.parquet", words}, "", `[x] [note] / 1 [1] "" / 2 [2] "" / 3 [3] "late"`, ""},
	} {
		path := filepath.Join(folderOf(t, c.files...), c.path)
		got, err := asLine(t, table.Options{}, path)
		if got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s in %s: got %s, %v; want %s", c.path, c.files[0], got, err, c.want)
		}
		if _, report, _ := asTyped(t, table.Options{}, path); !strings.Contains(fmt.Sprint(report.Notes), c.note) {
			t.Errorf("%s in %s: the notes are %q", c.path, c.files[0], report.Notes)
		}
	}
}

func TestRowsWithoutTheirFolderKeyAreLeftOut(t *testing.T) {
	got, report, err := asTyped(t, table.Options{}, folderOf(t, "k=a/p.csv", "x\n1\n", "k=__HIVE_DEFAULT_PARTITION__/p.csv", "x\n2\n3\n"))
	if got != "x:|k / 1|a" || report.Rows != 1 || report.Skipped != 2 {
		t.Errorf("%s, %+v, %v", got, report, err)
	}
}

type partitionedRow struct {
	Year int
	X    int64
	Rate float64
	Name string
}

var partitionedRows = table.Define[partitionedRow]("test.partitioned")

func TestFolderKeysFillStructs(t *testing.T) {
	folder := folderOf(t, "year=2024/rate=0.5/p.csv", "name,x\na,1\nb,2\n")
	in, err := table.Open(t.Context(), testkit.Session(t), []string{folder}, table.Options{})
	testkit.Check(t, err)
	rows, err := partitionedRows.Read(t.Context(), in)
	testkit.Check(t, err)
	if got, err := rows.Collect(t.Context()); fmt.Sprint(got) != "[{2024 1 0.5 a} {2024 2 0.5 b}]" {
		t.Error(got, err)
	}
}

func linesOfText(t testing.TB, options table.Options, path string) ([]string, error) {
	in, err := table.OpenText(t.Context(), testkit.Session(t), []string{path}, options)
	if err != nil {
		return nil, err
	}
	lines, err := in.Lines(t.Context())
	if err != nil {
		return nil, err
	}
	return lines.Collect(t.Context())
}

func TestCompressedTextGivesItsLinesAndBinaryIsRefused(t *testing.T) {
	want := strings.Split(strings.TrimSpace(fixture(t, "points.csv")), "\n")
	for _, name := range []string{"points.csv.bz2", "points.csv.xz", "points.csv.zip"} {
		whole := fixture(t, name)
		if got, err := linesOfText(t, table.Options{RawLines: true}, savedAs(t, "a", whole)[0]); !slices.Equal(got, want) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
		for _, spoilt := range []string{whole[:len(whole)/2], whole[:300] + "spoilt" + whole[306:]} {
			if _, err := linesOfText(t, table.Options{RawLines: true}, savedAs(t, "a", spoilt)[0]); err == nil {
				t.Errorf("%s is read although it is damaged", name)
			}
		}
	}
	for name, what := range map[string]string{"points.npy": "NumPy", "points.xlsx": "not text", "nulls.parquet": "Parquet"} {
		if _, err := linesOfText(t, table.Options{RawLines: true}, savedAs(t, "a", fixture(t, name))[0]); !strings.Contains(fmt.Sprint(err), what) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if got, err := linesOfText(t, table.Options{RawLines: true}, savedAs(t, "a", strings.Repeat("\x00", 999)+"a\nb\n")[0]); len(got) != 2 {
		t.Errorf("a rotated log: %q, %v", got, err)
	}
}

func TestWhatExpandsTooFarIsRefused(t *testing.T) {
	declaring := func(names ...string) string {
		var packed strings.Builder
		w := zip.NewWriter(&packed)
		for _, name := range names {
			_, err := w.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: 1 << 30})
			testkit.Check(t, err)
		}
		testkit.Check(t, w.Close())
		return packed.String()
	}
	var member bytes.Buffer
	w, err := xz.NewWriter(&member)
	testkit.Check(t, err)
	_, err = w.Write(bytes.Repeat([]byte("1\n"), 1<<20))
	testkit.Check(t, errors.Join(err, w.Close()))
	for name, contents := range map[string]string{
		"a.zip":  declaring("a.csv"),
		"a.xlsx": declaring("[Content_Types].xml", "xl/workbook.xml"),
		"a.xz":   strings.Repeat(member.String(), 500),
	} {
		if _, err := asLine(t, table.Options{}, savedAs(t, name, contents)...); !strings.Contains(fmt.Sprint(err), "past the limit") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// A blockPlace is where a block lies among the partitions, which decides how sums are rounded.
type blockPlace struct {
	Partition, Rows int
	Sum             float64
}

var blockPlaces = mr.Define("test.places", func(skipped int, blocks mr.Flow[table.Block]) mr.Flow[blockPlace] {
	return mr.MapPartitions(blocks, func(t *mr.Task, blocks mr.In[table.Block], out *mr.Out[blockPlace]) error {
		if t.Partition() == skipped {
			return nil
		}
		for b := range blocks.Records() {
			place := blockPlace{Partition: t.Partition(), Rows: b.Len}
			for _, x := range b.Numbers {
				place.Sum += x
			}
			out.Emit(place)
		}
		return nil
	})
})

func TestOneGzipFileIsParsedWhileItInflates(t *testing.T) {
	threshold.Shrink(t)
	random := rand.New(rand.NewPCG(1, 2))
	text := "x,note\n"
	for i := range 2000 {
		text += fmt.Sprintf("%v,\"a\n%s\"\n", random.Float64(), strings.Repeat("long", 999*(i%700/699)))
	}
	read := func(contents string, workers, skipped int) (places []blockPlace, stages []mr.StageStats, err error) {
		session := mr.Open(local.New(local.Options{Workers: workers, Memory: 1 << 30}))
		defer session.Close()
		in, err := table.Open(t.Context(), session, savedAs(t, "a.csv", contents), table.Options{})
		if err != nil {
			return nil, nil, err
		}
		data, err := in.Read(t.Context(), table.Request{Numbers: []int{0}, Unnumbered: true})
		for pass := 0; pass < 2 && err == nil && (pass == 0 || skipped < 0); pass++ {
			places, err = blockPlaces.Apply(data.Blocks, skipped).Collect(t.Context())
		}
		return places, session.Stages(), err
	}
	whole, halves := gzipMember(t, text), gzipMember(t, text[:5000])+gzipMember(t, text[5000:])
	for _, c := range []struct {
		contents         string
		workers, skipped int
		streams          bool
	}{{whole, 1, -1, true}, {whole, 7, -1, true}, {whole, 3, 4, true}, {halves, 3, -1, false}} {
		want, _, err := read(text, 1, c.skipped)
		testkit.Check(t, err)
		got, stages, err := read(c.contents, c.workers, c.skipped)
		stored := slices.ContainsFunc(stages, func(s mr.StageStats) bool { return s.Name == "decode" })
		if err != nil || !slices.Equal(got, want) || stored == c.streams {
			t.Errorf("%d workers: %d blocks for %d, in %+v, %v", c.workers, len(got), len(want), stages, err)
		}
	}
	badChecksum := whole[:len(whole)-8] + "\x00\x00\x00\x00" + whole[len(whole)-4:]
	if _, _, err := read(badChecksum, 3, -1); !strings.Contains(fmt.Sprint(err), "checksum") {
		t.Error(err)
	}
}
