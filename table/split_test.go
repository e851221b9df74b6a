package table_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
)

func TestMain(m *testing.M) { mrtest.Main(m) }

// gzipped writes each part as a member of its own.
func gzipped(t testing.TB, parts ...string) string {
	var packed bytes.Buffer
	for _, part := range parts {
		w, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		testkit.Check(t, err)
		_, err = io.WriteString(w, part)
		testkit.Check(t, errors.Join(err, w.Close()))
	}
	return packed.String()
}

func zstandard(t testing.TB, text string) string {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	testkit.Check(t, err)
	return string(w.EncodeAll([]byte(text), nil))
}

// randomTable returns rows and their text, with blank rows among them, as encoding/csv writes it.
func randomTable(t testing.TB, random *rand.Rand, n int) (rows [][]string, text string) {
	var written strings.Builder
	w := csv.NewWriter(&written)
	w.Comma = rune(",;\t"[random.IntN(3)])
	testkit.Check(t, w.Write([]string{"id", "text", "tag"}))
	parts := []string{"a", "bc", "é", `"`, "\n", "\n1" + string(w.Comma) + "x", string(w.Comma), "x y"}
	for i := range n {
		row := []string{fmt.Sprint(i), "", ""}
		for range random.IntN(7) {
			row[1+random.IntN(2)] += parts[random.IntN(len(parts))]
		}
		if random.IntN(5) == 0 {
			testkit.Check(t, w.Write(make([]string, 1+random.IntN(3))))
		}
		rows = append(rows, row)
		testkit.Check(t, w.Write(row))
	}
	w.Flush()
	return rows, written.String()
}

func TestWrittenRowsComeBackAtEverySplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 24 {
		want, text := randomTable(t, random, 2+random.IntN(6))
		contents := []string{text, "\ufeff" + strings.TrimSuffix(text, "\n"), gzipped(t, text[:9], text[9:])}[trial%3]
		paths := savedAs(t, "a.txt", contents)
		for size := range int64(len(text)) {
			_, got, numbers, err := everyCell(t, table.Options{SplitBytes: size, Quotes: "double"}, paths...)
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q in splits of %d: got %q, %v", text, size, got, err)
			}
			for i, number := range numbers {
				if number != int64(i+1) {
					t.Fatalf("%q in splits of %d: rows are numbered %v", text, size, numbers)
				}
			}
		}
	}
}

func TestASplitInsideQuotes(t *testing.T) {
	paths := savedAs(t, "a.csv", "id,t\n1,\"x\n2,y\"\n3,z\n")
	for size := range int64(20) {
		if got, _, err := asTyped(t, table.Options{SplitBytes: size}, paths...); err != nil || got != "id:|t / 1|x\n2,y / 3|z" {
			t.Errorf("splits of %d: %q, %v", size, got, err)
		}
	}
}

// A blockShape is all that a job's result can depend on, apart from the values.
type blockShape struct {
	Partition, Len int
	First          int64
	LastID         float64
}

var blockShapes = mr.Define("test.shapes", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[blockShape] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[blockShape]) error {
		for _, b := range blocks {
			out.Emit(blockShape{t.Partition(), b.Len, b.First, b.Numbers[b.Len-1]})
		}
		return nil
	})
})

func shapesOf(ctx context.Context, session *mr.Session, stdin string, paths ...string) ([]blockShape, error) {
	in, err := table.Open(ctx, session, paths, table.Options{Stdin: strings.NewReader(stdin), Quotes: "double"})
	if err != nil {
		return nil, err
	}
	data, err := in.Read(ctx, table.Request{Numbers: []int{0}})
	if err != nil {
		return nil, err
	}
	return blockShapes.Apply(data.Blocks, mr.None{}).Collect(ctx)
}

func TestEveryCodingAndEngineGivesTheSameBlocks(t *testing.T) {
	const rows = 120_000
	_, text := randomTable(t, rand.New(rand.NewPCG(3, 4)), rows)
	paths := savedAs(t, "a.txt", text, "a.txt.gz", gzipped(t, text), "a.txt.zst", zstandard(t, text))
	want, err := shapesOf(t.Context(), testkit.Session(t), "", paths[0], paths[0])
	testkit.Check(t, err)
	if last := want[len(want)-1]; last.Partition < 3 || last.First+int64(last.Len)-1 != 2*rows || last.LastID != rows-1 {
		t.Fatalf("the last block is %+v", last)
	}
	for _, pair := range [][]string{{paths[0], paths[0]}, {paths[1], paths[2]}, {"-", paths[0]}} {
		got := mrtest.Same(t, func(s *mr.Session) ([]blockShape, error) { return shapesOf(t.Context(), s, text, pair...) })
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", pair, got, want)
		}
	}
}

func TestSmallFilesShareAPartition(t *testing.T) {
	var files []string
	for i := range 40 {
		files = append(files, fmt.Sprintf("%02d.csv", i), fmt.Sprintf("x\n%d\n", i))
	}
	shapes, err := shapesOf(t.Context(), testkit.Session(t), "", savedAs(t, files...)...)
	testkit.Check(t, err)
	if len(shapes) != 40 || shapes[39] != (blockShape{0, 1, 40, 39}) {
		t.Errorf("got %v", shapes)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestDamagedCompression(t *testing.T) {
	for _, rows := range []int{10, 30_000} {
		_, text := randomTable(t, rand.New(rand.NewPCG(5, 6)), rows)
		for _, packed := range []string{gzipped(t, text), zstandard(t, text)} {
			for _, length := range []int{5, len(packed) / 2, len(packed) - 1} {
				_, _, _, err := everyCell(t, table.Options{}, savedAs(t, "a.csv", packed[:length])...)
				wantError(t, err, "the file is truncated")
			}
			_, _, _, err := everyCell(t, table.Options{Stdin: strings.NewReader(packed[:len(packed)-1] + "\xaa")}, "-")
			wantError(t, err, "standard input: cannot read the")
		}
	}
}

func TestAFileThatChanges(t *testing.T) {
	paths := savedAs(t, "a.csv", "x\n1\n")
	in, err := table.Open(t.Context(), testkit.Session(t), paths, table.Options{})
	testkit.Check(t, err)
	data, err := in.Read(t.Context(), table.Request{Numbers: []int{0}})
	testkit.Check(t, errors.Join(err, os.WriteFile(paths[0], []byte("x\n1\n2\n"), 0o600)))
	_, err = data.Blocks.Collect(t.Context())
	wantError(t, err, "changed while it was being read")
}

func TestASilentPipeCanBeInterrupted(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(w, "x\n") // It returns once Open has read this much.
		cancel()
	}()
	if _, err := table.Open(ctx, testkit.Session(t), []string{"-"}, table.Options{Stdin: r}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// endless repeats some text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(to []byte) (int, error) {
	n := copy(to, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestLimitsEndEndlessInput(t *testing.T) {
	for start, want := range map[string]string{"": "line 1: a record is longer", manyRows + manyRows[4:]: "line 20102: a record is longer"} {
		stdin := io.MultiReader(strings.NewReader(start), &endless{text: strings.Repeat("a", 1<<16)})
		_, _, _, err := everyCell(t, table.Options{Stdin: stdin}, "-")
		wantError(t, err, want)
	}
	_, _, _, err := everyCell(t, table.Options{Stdin: strings.NewReader(strings.Repeat("1,", 1<<20) + "1\n")}, "-")
	wantError(t, err, "more than the limit of 1,048,576 columns")
}

func TestColumnsMustFitTheBudget(t *testing.T) {
	stdin := strings.NewReader(strings.Repeat("1,", 100_000) + "1\n")
	_, err := table.Open(t.Context(), sessionWith(t, local.Options{Memory: 64 << 20}), []string{"-"}, table.Options{Stdin: stdin})
	wantError(t, err, "the 100,001 columns of standard input would take")
}
