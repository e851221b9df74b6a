package dictionary

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

type naming struct {
	names Names
	ids   []uint32
}

var nameJob = mr.DefineSource("test.name", func(p naming) mr.Flow[string] {
	return mr.Generate(1, func(t *mr.Task, out *mr.Out[string]) error {
		lookup := p.names.Get(t)
		for _, id := range p.ids {
			out.Emit(lookup.Name(id))
		}
		return nil
	})
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestIDsAreRanksOfNames(t *testing.T) { checkKindsOfIDs(t, 60_000) }

func TestIDsAreRanksWithTinyThresholds(t *testing.T) {
	threshold.Shrink(t)
	checkKindsOfIDs(t, 600)
	TestLiteralsWithAtMostOneGap(t)
}

func checkKindsOfIDs(t *testing.T, rows int) {
	random := rand.New(rand.NewPCG(1, 1))
	odd := []string{"007", "7", "-3", "+3", "0", "-0", "x", "12345678901234567890", "12345678901234567891", "a\x00", "a", "67108864"}
	for name, cell := range map[string]func(row int) string{
		"literals": func(int) string { return fmt.Sprint(random.IntN(50 * rows)) },
		"urls":     func(int) string { return fmt.Sprint("https://example.org/", random.IntN(9), "/", random.IntN(9000)) },
		// The few words without the prefix sort before it, after it, and as numbers.
		"prefixed": func(row int) string {
			if row%(rows/12) == 0 {
				return []string{"use", "user", "a", "z", "5", "-5"}[random.IntN(6)]
			}
			return fmt.Sprint("user", random.IntN(100_000))
		},
		"signed": func(int) string { return fmt.Sprint("-", random.IntN(100_000)) },
		"odd":    func(int) string { return odd[random.IntN(len(odd))] },
		"late word": func(row int) string {
			if row == rows-1 {
				return "0050"
			}
			return fmt.Sprint(random.IntN(100))
		},
	} {
		t.Run(name, func(t *testing.T) {
			var s table.Slices
			for row := range rows {
				s.Text = append(s.Text, []string{cell(row), fmt.Sprint("w", row%5), cell(row)})
				s.Numbers = append(s.Numbers, []float64{float64(row)})
			}
			check(t, s, []int{0, 1, 0})
		})
	}
}

func check(t *testing.T, s table.Slices, domains []int) {
	ctx := t.Context()
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	d := must(Encode(ctx, must(table.FromSlices(session, s)), domains))
	defer d.Release()

	want := make([][]string, len(d.Sizes))
	for _, row := range s.Text {
		for c, cell := range row {
			want[domains[c]] = append(want[domains[c]], cell)
		}
	}
	for domain := range want {
		slices.Sort(want[domain])
		want[domain] = slices.Compact(want[domain])
		slices.SortFunc(want[domain], table.CompareIDs)
		all := make([]uint32, d.Sizes[domain])
		for i := range all {
			all[i] = uint32(i)
		}
		if got := must(nameJob.Apply(session, naming{must(d.Names(ctx, domain)), all}).Collect(ctx)); !slices.Equal(got, want[domain]) {
			t.Fatalf("domain %d has %d names, want %d, or they differ", domain, len(got), len(want[domain]))
		}
		some := []uint32{uint32(len(all) / 2), uint32(len(all) - 1)}
		got := must(nameJob.Apply(session, naming{must(d.NamesOf(ctx, domain, some)), some}).Collect(ctx))
		if got[0] != want[domain][some[0]] || got[1] != want[domain][some[1]] {
			t.Fatalf("ids %v are named %q", some, got)
		}
	}
	row := 0
	for _, block := range must(d.Blocks.Collect(ctx)) {
		for i := range block.Len {
			for c, domain := range domains {
				if got := want[domain][block.IDs[c][i]]; got != s.Text[row][c] || block.Numbers[i] != float64(row) {
					t.Fatalf("row %d, column %d is %q, want %q", row, c, got, s.Text[row][c])
				}
			}
			row++
		}
	}
	if row != len(s.Text) || d.Rows != int64(row) {
		t.Fatalf("%d rows, counted as %d, want %d", row, d.Rows, len(s.Text))
	}
}

func TestAPartitionLargerThanItsTable(t *testing.T) {
	ctx := t.Context()
	session := mr.Open(local.New(local.Options{}))
	defer session.Close()
	const rows, distinct = 12_000, 10_000
	var blocks []table.Block
	for row := range rows {
		blocks = append(blocks, table.Block{Len: 1, Text: [][]string{{fmt.Sprintf("w%01000d", row%distinct)}}})
	}
	one := must(mr.FromPartitions(ctx, session, func(yield func([]table.Block, error) bool) { yield(blocks, nil) }))
	d := must(Encode(ctx, table.Data{Blocks: one.Dataset, Text: []string{"word"}}, []int{0}))
	for row, block := range must(d.Blocks.Collect(ctx)) {
		if int(block.IDs[0][0]) != row%distinct {
			t.Fatalf("row %d has id %d", row, block.IDs[0][0])
		}
	}
}
