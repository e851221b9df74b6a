package table_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/table"
)

func openText(t *testing.T, options table.Options, namesAndContents ...string) *table.TextInput {
	in, err := table.OpenText(t.Context(), testkit.Session(t), savedAs(t, namesAndContents...), options)
	testkit.Check(t, err)
	return in
}

func TestChunksKeepEveryByteAtEverySplit(t *testing.T) {
	const text = "one \"\r\n\n\xff two\rthree\n\n\nlast"
	for size := range int64(len(text) + 1) {
		for _, contents := range []string{text, "\ufeff" + text, gzipped(t, text)} {
			for _, numbered := range []bool{false, true} {
				in := openText(t, table.Options{SplitBytes: size}, "a", contents, "b", "", "c", contents)
				dataset, err := in.Chunks(t.Context(), numbered)
				testkit.Check(t, err)
				chunks, err := dataset.Collect(t.Context())
				testkit.Check(t, err)
				var got [3]string
				for _, c := range chunks {
					if numbered && c.FirstLine != int64(strings.Count(got[c.File], "\n"))+1 || c.Lines != strings.Count(string(c.Bytes), "\n") {
						t.Fatalf("splits of %d: %+v follows %q", size, c, got)
					}
					got[c.File] += string(c.Bytes)
				}
				if got != [3]string{text + "\n", "", text + "\n"} || in.Report().Rows != 12 {
					t.Fatalf("splits of %d: got %q, %+v", size, got, in.Report())
				}
			}
		}
	}
}

func TestALongLastLine(t *testing.T) {
	long := strings.Repeat("a", 700_000) + " needle"
	dataset, err := openText(t, table.Options{SplitBytes: 100_000}, "a", "x\r\n"+long).Lines(t.Context())
	testkit.Check(t, err)
	if lines, err := dataset.Collect(t.Context()); err != nil || !slices.Equal(lines, []string{"x", long}) {
		t.Errorf("got %d lines, %v", len(lines), err)
	}
}

func TestDocuments(t *testing.T) {
	for perFile, want := range map[bool]string{false: "1=a 3=b c 5=d ", true: "1=a\n\nb c\n 3=d\n "} {
		for size := range int64(6) {
			in := openText(t, table.Options{SplitBytes: size}, "a", "a\n\nb c", "b", " \n", "c", "d\n")
			data, err := in.Documents(t.Context(), table.DocumentOptions{PerFile: perFile})
			testkit.Check(t, err)
			blocks, err := data.Blocks.Collect(t.Context())
			testkit.Check(t, err)
			got := ""
			for _, b := range blocks {
				for i, document := range b.Text[0] {
					got += fmt.Sprintf("%d=%s ", b.Row(i), document)
				}
			}
			if got != want || !perFile && !slices.Equal(in.FirstRows(), []int64{1, 4, 5, 6}) {
				t.Errorf("splits of %d: got %q from %v, want %q", size, got, in.FirstRows(), want)
			}
		}
	}
}

func TestBinaryFilesAreNotText(t *testing.T) {
	const image = "\x89PNG\r\n\x1a\n\x00\x00"
	_, err := table.OpenText(t.Context(), testkit.Session(t), savedAs(t, "a", image), table.Options{})
	wantError(t, err, "a PNG image")
	openText(t, table.Options{AnyBytes: true}, "a", image)
	openText(t, table.Options{}, "a", "ORCHARD caf\xe9\n", "b", "PAR1 is a word\n")
}

func TestCarriageReturnsAloneEndLines(t *testing.T) {
	for anyBytes, want := range map[bool][]string{false: {"a", "b"}, true: {"a\rb"}} {
		dataset, err := openText(t, table.Options{AnyBytes: anyBytes}, "a", "a\rb").Lines(t.Context())
		testkit.Check(t, err)
		if lines, err := dataset.Collect(t.Context()); err != nil || !slices.Equal(lines, want) {
			t.Errorf("got %q, %v, want %q", lines, err, want)
		}
	}
}

// Past the first few, a small file's coding is found by the task that reads it.
func TestManySmallFilesInEveryCoding(t *testing.T) {
	const text = "a\n\nb"
	forms := []string{text, "\ufeff" + text, gzipped(t, text), zstandard(t, text), "\xff\xfea\x00\n\x00\n\x00b\x00", "a\r\rb"}
	for _, first := range []string{text, gzipped(t, text)} {
		files := []string{"first", first}
		for i := range 99 {
			files = append(files, fmt.Sprint(i), forms[i/64*i%len(forms)])
		}
		in := openText(t, table.Options{}, files...)
		data, err := in.Documents(t.Context(), table.DocumentOptions{})
		testkit.Check(t, err)
		blocks, err := data.Blocks.Collect(t.Context())
		testkit.Check(t, err)
		for i, b := range blocks {
			if !slices.Equal(b.Text[0], []string{"a", "b"}) || b.Row(1) != int64(3*i+3) || len(blocks) != 100 {
				t.Fatalf("file %d of %d gave %q, to row %d", i, len(blocks), b.Text[0], b.Row(1))
			}
		}
		lines, err := openText(t, table.Options{}, append(files, "last", "\x89PNG\r\n\x1a\n\x00\x00")...).Lines(t.Context())
		if err == nil {
			_, err = lines.Collect(t.Context())
		}
		wantError(t, err, "last is a PNG image")
	}
}
