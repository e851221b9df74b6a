package table_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/table"
)

// everyCell opens files and returns all their cells as text, with each row's number.
func everyCell(t testing.TB, options table.Options, paths ...string) (in *table.Input, rows [][]string, numbers []int64, err error) {
	if in, err = table.Open(t.Context(), testkit.Session(t), paths, options); err != nil {
		return nil, nil, nil, err
	}
	request := table.Request{KeepMissing: true}
	for i := range in.Columns() {
		request.Text = append(request.Text, i)
	}
	data, err := in.Read(t.Context(), request)
	if err != nil {
		return in, nil, nil, err
	}
	blocks, err := data.Blocks.Collect(t.Context())
	for _, b := range blocks {
		for i := range b.Len {
			var row []string
			for _, column := range b.Text {
				row = append(row, column[i])
			}
			rows = append(rows, row)
			numbers = append(numbers, b.Row(i))
		}
	}
	return in, rows, numbers, err
}

func namesOf(in *table.Input) (names []string) {
	for _, c := range in.Columns() {
		names = append(names, c.Name)
	}
	return names
}

func TestCSVSpectrumAtEverySplit(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testkit.Shared(t, "csv"), "*.csv"))
	testkit.Check(t, err)
	if len(paths) != 11 {
		t.Fatalf("found %d files", len(paths))
	}
	for _, path := range paths {
		encoded, err := os.ReadFile(strings.TrimSuffix(path, ".csv") + ".json")
		testkit.Check(t, err)
		var want []map[string]string
		testkit.Check(t, json.Unmarshal(encoded, &want))
		for size := range int64(70) {
			in, rows, _, err := everyCell(t, table.Options{SplitBytes: size}, path)
			testkit.Check(t, err)
			var got []map[string]string
			for _, row := range rows {
				got = append(got, map[string]string{})
				for i, name := range namesOf(in) {
					got[len(got)-1][name] = row[i]
				}
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s in splits of %d: got %q, want %q", path, size, got, want)
			}
		}
	}
}

func TestPublicFilesNeedNoFlag(t *testing.T) {
	for name, want := range map[string]struct {
		rows, columns int
		first         string
	}{
		"tables/penguins.csv":                {344, 8, "species"},
		"tables/penguins_raw.csv":            {344, 17, "studyName"},
		"tables/winequality-red.csv":         {1599, 12, "fixed acidity"},
		"tables/s1.txt":                      {5000, 2, "c1"},
		"tables/s1.labels.txt":               {5000, 1, "c1"},
		"text/banking77-train.csv":           {10003, 2, "text"},
		"text/banking77-test.csv":            {3080, 2, "text"},
		"graphs/p2p-Gnutella08.txt":          {20777, 2, "c1"},
		"graphs/ldbc/example-directed.e":     {17, 3, "c1"},
		"triples/imdb_top250.tsv":            {3818, 3, "c1"},
		"triples/kinships.tsv":               {10686, 3, "c1"},
		"triples/umls.tsv":                   {6529, 3, "c1"},
		"triples/lastfm_user_tag_artist.tsv": {186479, 3, "c1"},
		"triples/movielens_tags.csv":         {3683, 3, "userId"},
		"nist/longley.csv":                   {16, 7, "y"},
	} {
		in, rows, _, err := everyCell(t, table.Options{SplitBytes: 10_000}, testkit.Shared(t, name))
		testkit.Check(t, err)
		names := namesOf(in)
		if len(rows) != want.rows || len(names) != want.columns || names[0] != want.first || len(in.Report().Warnings) > 0 {
			t.Errorf("%s: %d rows of %q, %+v", name, len(rows), names, in.Report())
		}
	}
}

func TestEveryPublicEdgeListAndRegressionIsRead(t *testing.T) {
	for _, pattern := range []string{"graphs/ldbc/*.[ev]", "nist/*.csv"} {
		paths, err := filepath.Glob(filepath.Join(testkit.Shared(t, "."), pattern))
		testkit.Check(t, err)
		if len(paths) < 11 {
			t.Fatalf("%s: found %d files", pattern, len(paths))
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			testkit.Check(t, err)
			want := len(strings.Split(strings.TrimSpace(string(text)), "\n"))
			if strings.HasSuffix(path, ".csv") {
				want--
			}
			if _, report, err := asTyped(t, table.Options{}, path); err != nil || report.Rows != int64(want) || len(report.Warnings) > 0 {
				t.Errorf("%s: %+v, %v; want %d rows", path, report, err, want)
			}
		}
	}
}

func TestBanking77MatchesEncodingCSV(t *testing.T) {
	path := testkit.Shared(t, "text/banking77-train.csv")
	text, err := os.ReadFile(path)
	testkit.Check(t, err)
	want, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	testkit.Check(t, err)
	_, rows, _, err := everyCell(t, table.Options{KeepSpaces: true, SplitBytes: 4096}, path)
	testkit.Check(t, err)
	labels := map[string]bool{}
	for i, row := range rows {
		labels[row[1]] = true
		if strings.ReplaceAll(row[0], "\r\n", "\n") != want[i+1][0] || row[1] != want[i+1][1] {
			t.Fatalf("row %d is %q, not %q", i+1, row, want[i+1])
		}
	}
	if len(rows) != 10_003 || len(labels) != 77 {
		t.Errorf("%d rows and %d labels", len(rows), len(labels))
	}
}
