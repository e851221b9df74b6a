package text_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrtest"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text"
)

// writeFiles returns the paths of new files with the given contents.
func writeFiles(t testing.TB, contents ...string) (paths []string) {
	folder := t.TempDir()
	for i, content := range contents {
		paths = append(paths, filepath.Join(folder, fmt.Sprint(i, ".txt")))
		testkit.Check(t, os.WriteFile(paths[i], []byte(content), 0o600))
	}
	return paths
}

func chunksOf(t testing.TB, session *mr.Session, paths []string, splitBytes int64, numbered bool) mr.Dataset[table.Chunk] {
	in, err := table.OpenText(t.Context(), session, paths, table.Options{SplitBytes: splitBytes, AnyBytes: true})
	testkit.Check(t, err)
	chunks, err := in.Chunks(t.Context(), numbered)
	testkit.Check(t, err)
	return chunks
}

// printed returns what grep -Hn prints.
func printed(t testing.TB, chunks mr.Dataset[table.Chunk], paths []string, pattern string, options text.GrepOptions) string {
	matches, err := text.Grep(chunks, pattern, options)
	testkit.Check(t, err)
	var out strings.Builder
	testkit.Check(t, text.EachMatch(t.Context(), matches, func(m *text.Matches) error {
		for number, line := range m.Lines() {
			fmt.Fprintf(&out, "%s:%d:%s\n", paths[m.File], number, line)
		}
		return nil
	}))
	return out.String()
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// sharedPattern returns a pattern that means the same in RE2 and to grep -E, and matches no empty text.
func sharedPattern(random *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(random, "a", "b", "qu", "Zab", "é", "жук", " ", "7", ".", `\.`, "[ab]", "[^a ]", "[[:digit:]]", "[éЖ]", `\w`, "[[:alpha:]]")
	}
	a := sharedPattern(random, depth-1)
	b := sharedPattern(random, random.IntN(depth))
	return pick(random, a+b, a+b, "("+a+"|"+b+")", "("+a+")"+pick(random, "*", "+", "?", "{2}", "{,2}")+b)
}

func TestGrepAgreesWithGNUGrep(t *testing.T) {
	if version, _ := exec.Command("grep", "--version").Output(); !strings.Contains(string(version), "(GNU grep)") {
		testkit.Skip(t, "GNU grep is not installed")
	}
	random := rand.New(rand.NewPCG(1, 2))
	contents := make([]string, 2)
	for i := range 3000 {
		contents[i%2] += pick(random, "a", "b", "A", "qu", "Zab", "zaB", "é", "É", "жук", "ЖУК", " ", " ", "7", ".", "_", "\n", "\n", "\r\n")
	}
	paths := writeFiles(t, contents...)
	chunks := chunksOf(t, testkit.Session(t), paths, 500, false)
	// GNU grep finds no end of line before a CRLF.
	plainPaths := writeFiles(t, strings.ReplaceAll(contents[0], "\r", ""), strings.ReplaceAll(contents[1], "\r", ""))
	plainChunks := chunksOf(t, testkit.Session(t), plainPaths, 500, false)
	withMatches := 0
	for i := range 300 {
		pattern := pick(random, "", "", "", "^", `\<`, `\b`) + sharedPattern(random, i%4) + pick(random, "", "", "", "$", `\>`, `\B`)
		o := text.GrepOptions{IgnoreCase: i%3 == 0, Invert: i%5 == 0, Words: i%7 == 0, Fixed: i%11 == 0, Lines: i%13 == 0}
		flags := "-aHn" + map[bool]string{true: "F", false: "E"}[o.Fixed]
		for letter, set := range map[string]bool{"i": o.IgnoreCase, "v": o.Invert, "w": o.Words, "x": o.Lines} {
			if set {
				flags += letter
			}
		}
		paths, chunks := paths, chunks
		if o.Lines || strings.HasSuffix(pattern, "$") {
			paths, chunks = plainPaths, plainChunks
		}
		gnu := exec.Command("grep", append([]string{flags, "-e", pattern}, paths...)...)
		gnu.Env = append(os.Environ(), "LC_ALL=C.UTF-8")
		want, err := gnu.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); err == nil {
			withMatches++
		} else if !ok || exit.ExitCode() != 1 {
			t.Fatalf("grep %s %q: %v", flags, pattern, err)
		}
		if got := printed(t, chunks, paths, pattern, o); got != string(want) {
			t.Fatalf("grep %s %q:\ngot  %.1000q\nwant %.1000q", flags, pattern, got, want)
		}
	}
	if withMatches < 150 {
		t.Errorf("only %d patterns matched anything", withMatches)
	}
}

func TestGrepNumbersLinesAcrossSplits(t *testing.T) {
	paths := writeFiles(t, "x\n\nneedle\xff\r\ny\nneedle", "", "needle\n")
	want := paths[0] + ":3:needle\xff\r\n" + paths[0] + ":5:needle\n" + paths[2] + ":1:needle\n"
	session := testkit.Session(t)
	for split := range int64(24) {
		for _, numbered := range []bool{false, true} {
			if got := printed(t, chunksOf(t, session, paths, split, numbered), paths, "needle", text.GrepOptions{}); got != want {
				t.Fatalf("splits of %d: got %q", split, got)
			}
		}
	}
	got := mrtest.Same(t, func(session *mr.Session) (string, error) {
		return printed(t, chunksOf(t, session, paths, 5, false), paths, "needle", text.GrepOptions{}), nil
	})
	if got != want {
		t.Errorf("got %q", got)
	}
}

func TestGrepFindsTheEndOfALongLine(t *testing.T) {
	line := strings.Repeat("a", 70_000) + " needle"
	paths := writeFiles(t, line)
	if got := printed(t, chunksOf(t, testkit.Session(t), paths, 4096, false), paths, "needle", text.GrepOptions{}); got != paths[0]+":1:"+line+"\n" {
		t.Errorf("got %.80q", got)
	}
}
