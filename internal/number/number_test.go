package number

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/kernel"
)

func TestStyles(t *testing.T) {
	point := Style{}
	comma := Style{Comma: true}
	guessed := Style{Guessed: true}
	for _, c := range []struct {
		style  Style
		cell   string
		value  float64
		status Status
	}{
		{point, ".5", 0.5, Valid}, {point, "+5.", 5, Valid}, {point, " 1E3 ", 1000, Valid}, {point, "\u22122", -2, Valid},
		{point, "1,234.5", 1234.5, Valid}, {point, "12,34,567", 1234567, Valid}, {point, "1'234'567", 1234567, Valid},
		{comma, "1.234,5", 1234.5, Valid}, {comma, "-1\u00a0234,5", -1234.5, Valid}, {comma, "1,5e2", 150, Valid},
		{point, "1,234", 1234, Valid}, {guessed, "1,234", 0, Ambiguous}, {guessed, "1,234,567", 1234567, Valid},
		{point, "1,5", 0, Invalid}, {point, "0,234", 0, Invalid}, {point, "1,2345", 0, Invalid}, {point, "1234,567", 0, Invalid},
		{point, "1,234 567", 0, Invalid}, {comma, "1.5", 0, Invalid}, {comma, "10.11.123", 0, Invalid}, {point, "1,234,56,789", 0, Invalid},
		{point, "0x10", 0, Invalid}, {point, "1_000", 0, Invalid}, {point, "-", 0, Invalid}, {point, ".", 0, Invalid},
		{point, "1e", 0, Invalid}, {point, "--1", 0, Invalid}, {point, "2020-01-02", 0, Invalid}, {point, "none", 0, Invalid},
		{point, "-Inf", 0, Infinite}, {point, "infinity", 0, Infinite}, {point, "1e999", 0, Infinite}, {point, "1e-999", 0, Valid},
		{point, "", 0, Missing}, {point, "na", 0, Missing}, {point, "#n/a", 0, Missing}, {point, "NaN", 0, Missing},
		{point, "NULL", 0, Missing}, {point, "?", 0, Missing},
	} {
		if value, status := c.style.Parse([]byte(c.cell)); value != c.value || status != c.status {
			t.Errorf("%q in %+v: got %v with status %d, want %v with %d", c.cell, c.style, value, status, c.value, c.status)
		}
	}
}

var plainNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// usualLong matches numbers that cannot be near halfway between two floats.
var usualLong = regexp.MustCompile(`^-?\d\.(\d{6}e(-0\d|\+0\d)|\d{12})$`)

// checkAgainstStrconv reads the cells one at a time, and all together at every level of kernels.
func checkAgainstStrconv(t *testing.T, cells []string) {
	var text []byte
	var starts, ends []uint32
	want := make([]float64, len(cells))
	for i, cell := range cells {
		starts = append(starts, uint32(len(text)))
		text = append(append(text, cell...), ';')
		ends = append(ends, uint32(len(text)-1))
		x, err := strconv.ParseFloat(cell, 64)
		got, status := Style{}.Parse([]byte(cell))
		want[i] = x
		if err != nil || !plainNumber.MatchString(cell) {
			want[i] = math.NaN()
		} else if status != Valid || math.Float64bits(got) != math.Float64bits(x) {
			t.Fatalf("%q: got %v with status %d, want %v", cell, got, status, x)
		}
	}
	kernel.EachLevel(func() {
		values := make([]float64, len(cells))
		if _, long := parsersAt(kernel.Level()); long != nil && len(text) >= longWindow {
			for at := 0; at+parserStep <= len(cells); at += parserStep {
				long(values[at:at+parserStep], text, starts[at:], ends[at:], '.')
			}
			for i, got := range values[:len(cells)/parserStep*parserStep] {
				if !math.IsNaN(got) && math.Float64bits(got) != math.Float64bits(want[i]) || math.IsNaN(got) && i > 64 && usualLong.MatchString(cells[i]) {
					t.Fatalf("%v, %q: the long parser gave %v, want %v", kernel.Level(), cells[i], got, want[i])
				}
			}
		}
		all := ParseCells(values, text, starts, ends, '.')
		for i, got := range values {
			easy := len(cells[i]) <= 16 && !math.IsNaN(want[i]) && !strings.ContainsAny(cells[i], "eE")
			if math.IsNaN(got) && (all || easy) || !math.IsNaN(got) && math.Float64bits(got) != math.Float64bits(want[i]) {
				t.Fatalf("%v, %q: got %v, want %v", kernel.Level(), cells[i], got, want[i])
			}
		}
	})
}

func TestCorrectRounding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cells := []string{"9007199254740993", "9007199254740995", "-0", "-0.0", "1e23", "8.41e21", "4.9e-324", "1.7976931348623157e308",
		"0.000000000000000000001234567890123456789", "9999999999999999999", "18446744073709551616", ".123456789012345", "9007199254740993.0"}
	for range 12_000 {
		x := random.NormFloat64() * math.Pow10(random.IntN(24)-12)
		for _, format := range []string{"%.6f", "%.6e", "%.17g", "%.18e", "%v", "%.0f", "%.22f"} {
			cells = append(cells, fmt.Sprintf(format, x))
		}
		// Halfway between two floats, and to either side.
		tie := (1<<53|random.Uint64N(1<<53)|1)<<random.IntN(10) + random.Uint64N(3) - 1
		cells = append(cells, fmt.Sprintf("%.*f", random.IntN(15), x), fmt.Sprint(random.Int64()>>random.IntN(63)), fmt.Sprint(tie),
			fmt.Sprintf("%de-3", 125*(1<<53|random.Uint64N(1<<53)|1)), fmt.Sprintf("%de%d", random.Uint64N(1e19), random.IntN(60)-30))
	}
	checkAgainstStrconv(t, cells)
}

func TestNearMissesAreNotNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	cells := make([]string, 50_000)
	for i := range cells {
		cell := make([]byte, random.IntN(36))
		for j := range cell {
			cell[j] = '0' + byte(random.IntN(10))
			if random.IntN(len(cell)/2+1) == 0 {
				cell[j] = "..--+e/: \xb0"[random.IntN(10)]
			}
		}
		cells[i] = string(cell)
		if random.IntN(3) == 0 {
			cells[i] += []string{"e-05", "E+99", "e,05", "e+0:", "d+01", "e-5", "e*10", "e/10"}[random.IntN(8)]
		}
	}
	checkAgainstStrconv(t, cells)
}

func FuzzNumbers(f *testing.F) {
	f.Add("1.5;-2;3e-7;0.12345678901234567;1,234.5;NA;12345678901234567890;.5;7;8;9;-10.25;1 000;5.;6;7")
	f.Fuzz(func(t *testing.T, text string) { checkAgainstStrconv(t, strings.Split(text, ";")) })
}

func TestAppendIntAgreesWithStrconv(t *testing.T) {
	for power := int64(1); power > 0 && power <= 1e18; power *= 10 {
		for _, n := range []int64{power - 1, power, power + 1, 7*power + power/3, -power} {
			if got := string(AppendInt([]byte("x"), n)); got != "x"+strconv.FormatInt(n, 10) {
				t.Errorf("%d is spelt %q", n, got)
			}
		}
	}
}

func TestParseBothAgreesWithEachStyle(t *testing.T) {
	const alphabet = "0112345..,-e "
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		cell := make([]byte, random.IntN(9))
		for i := range cell {
			cell[i] = alphabet[random.IntN(len(alphabet))]
		}
		wantX, wantPoint := Style{}.Parse(cell)
		wantY, wantComma := Style{Comma: true}.Parse(cell)
		if x, y, point, comma := ParseBoth(cell); x != wantX || y != wantY || point != wantPoint || comma != wantComma {
			t.Fatalf("%q gave %v, %v, %v, %v; want %v, %v, %v, %v", cell, x, y, point, comma, wantX, wantY, wantPoint, wantComma)
		}
	}
}
