package scan

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/kernel"
)

func values(c *Cells) (rows [][]string) {
	for r := range c.Rows {
		first, width := c.Row(r)
		row := make([]string, width)
		for i := range row {
			row[i] = c.Value(first + i)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestGrammar(t *testing.T) {
	comma := Syntax{Delimiter: ',', Quoting: Strict}
	tab := Syntax{Delimiter: '\t', Quoting: Lenient}
	spaces := Syntax{Delimiter: Spaces, Quoting: Lenient}
	for _, c := range []struct {
		syntax Syntax
		text   string
		want   [][]string
		strays []int
	}{
		{comma, " a , \"b, c\" ,\" d \"\r\n", [][]string{{"a", "b, c", " d "}}, nil},
		{comma, "\n,,\n \t\r\n\"\",\"\"\n\"\"\"\",\n", [][]string{{`"`, ""}}, nil},
		{comma, "5\" disk,\"a\"b\n\"c,d\n", [][]string{{`5" disk`, `"a"b`}, {`"c`, "d"}}, []int{1, 2}},
		{Syntax{Delimiter: ',', Quoting: Strict, KeepSpaces: true}, " a ,b \r\n", [][]string{{" a ", "b "}}, nil},
		{tab, "\"Hi\" she said\t\"a\tb\"\n\"open\tx\n", [][]string{{`"Hi" she said`, "a\tb"}, {`"open`, "x"}}, nil},
		{spaces, "  1 \t 2 \r\n\"a b\" c\n", [][]string{{"1", "2"}, {"a b", "c"}}, nil},
		{Syntax{Delimiter: ',', Quoting: Strict, Backslash: true}, `"a \"b\", c","d\\","e\f",""` + "\n", [][]string{{`a "b", c`, `d\`, `e\f`, ""}}, nil},
		{tab, `"a \"b\""` + "\n", [][]string{{`"a \"b\""`}}, []int{0}},
		{Syntax{Delimiter: Spaces, Aligned: true}, " a b   c d\te \n", [][]string{{"a b", "c d", "e"}}, nil},
		{Syntax{Delimiter: ',', Quoting: Strict, Remarks: UndividedRemarks}, "# \"a\n% b,c\n#d\n\ufeff\"e\"\n\ufeff##\n", [][]string{{"% b", "c"}, {"#d"}, {"e"}}, nil},
		{Syntax{Comment: '%'}, "a,b\n % note\n\"c\n", [][]string{{"a,b"}, {`"c`}}, nil},
	} {
		cells := New(c.syntax).Split([]byte(c.text))
		if got := values(cells); !reflect.DeepEqual(got, c.want) || !slices.Equal(cells.Strays, c.strays) {
			t.Errorf("%q: got %q with strays %v, want %q with %v", c.text, got, cells.Strays, c.want, c.strays)
		}
	}
}

var syntaxes = []Syntax{
	{Delimiter: ',', Quoting: Strict}, {Delimiter: ',', Quoting: Strict, KeepSpaces: true}, {Delimiter: '\t', Quoting: Lenient},
	{Delimiter: Spaces, Quoting: Lenient}, {Quoting: Strict}, {Comment: '#'}, {Delimiter: ','}, {Delimiter: 'x', Quoting: Strict},
	{Delimiter: ',', Quoting: Strict, Backslash: true, Remarks: UndividedRemarks}, {Delimiter: Spaces, Quoting: Lenient, Aligned: true, Remarks: AllRemarks},
}

// checkAgainstGrammar compares the masks with the grammar, at every level of kernels.
func checkAgainstGrammar(t *testing.T, syntax Syntax, text []byte, limit int) (quick bool) {
	slow := New(syntax)
	want := slow.splitByBytes(text)
	kernel.EachLevel(func() {
		s := New(syntax)
		got := s.Split(text)
		if !reflect.DeepEqual(values(got), values(want)) || !slices.Equal(got.Strays, want.Strays) || got.Multiline != want.Multiline {
			t.Fatalf("%v, %+v, %q: got %q, want %q", kernel.Level(), syntax, text, values(got), values(want))
		}
		quick = len(got.rowEnds) == 0
		if got.ASCII && bytes.ContainsFunc(text, func(r rune) bool { return r > 127 }) {
			t.Fatalf("%v: %q is not ASCII", kernel.Level(), text)
		}
		for _, final := range []bool{false, true} {
			got, _ := s.Measure(text, limit, final)
			if want, _ := slow.measureFrom(Extent{}, text, limit, final); got != want {
				t.Fatalf("%v, %+v, %q to %d: measured %+v, want %+v", kernel.Level(), syntax, text, limit, got, want)
			}
			if rows := s.Split(text[:got.Bytes]).Rows; rows != got.Rows {
				t.Fatalf("%+v, %q to %d: measured %d rows but split %d", syntax, text, limit, got.Rows, rows)
			}
		}
	})
	return quick
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func TestMasksAgreeWithTheGrammar(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	quick := 0
	const trials = 6000
	for range trials {
		syntax := pick(random, syntaxes...)
		lineEnd := pick(random, "\n", "\r\n")
		cells := []string{"a", "12345", "é", " b", "c d ", "", `"e"`, `"f,` + "\t" + `g"`, `"h""i"`, "\"j\r\nk\"", `""`, "# l", "%", "\ufeffm", `"n\"o"`}
		cells = cells[:1+random.IntN(len(cells))]
		var text []byte
		width := 1 + random.IntN(5)
		for range 1 + random.IntN(20) {
			for column := range width {
				if column > 0 && syntax.Delimiter != 0 {
					text = append(text, syntax.Delimiter)
				}
				text = append(text, pick(random, cells...)...)
			}
			text = append(text, lineEnd...)
		}
		if random.IntN(2) == 0 {
			text[random.IntN(len(text))] = pick(random, []byte("\",\t \r\n#")...)
			text = append(bytes.TrimSuffix(text, newline), '\n')
		}
		if checkAgainstGrammar(t, syntax, text, 1+random.IntN(len(text)+8)) {
			quick++
		}
	}
	if quick < trials/4 {
		t.Errorf("only %d of %d texts were read through masks", quick, trials)
	}
}

func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		rows := make([][]string, 1+random.IntN(30))
		for i := range rows {
			rows[i] = []string{"row"}
			for range 3 {
				var cell strings.Builder
				for range random.IntN(6) {
					cell.WriteString(pick(random, "a", "bcdefgh", `"`, ",", "\n", "ü"))
				}
				rows[i] = append(rows[i], cell.String())
			}
		}
		var text bytes.Buffer
		if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		if got := values(New(Syntax{Delimiter: ',', Quoting: Strict}).Split(text.Bytes())); !reflect.DeepEqual(got, rows) {
			t.Fatalf("got %q, want %q", got, rows)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte(strings.Repeat("a,\"b\"\"\n\",1.5\r\n", 9)), uint8(0), uint16(70))
	f.Add([]byte(strings.Repeat("1  2\t3\n", 20)), uint8(3), uint16(9))
	f.Fuzz(func(t *testing.T, text []byte, syntax uint8, limit uint16) {
		checkAgainstGrammar(t, syntaxes[int(syntax)%len(syntaxes)], append(slices.Clip(text), '\n'), int(limit)+1)
	})
}
