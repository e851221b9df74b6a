package table_test

import (
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

type purchase struct {
	ID, Customer int64
	Price        float64
	Product      string
	Coupon       *string
}

var purchases = table.Define[purchase]("test.purchases")

func countRows[T any](size func([]T) int) func(mr.None, mr.Flow[T]) mr.Flow[int] {
	return func(_ mr.None, in mr.Flow[T]) mr.Flow[int] {
		return mr.Aggregate(in, mr.Aggregator[T, int]{
			Add:   func(_ *mr.Task, n *int, block []T) { *n += size(block) },
			Merge: func(n, later *int) { *n += *later },
		})
	}
}

var (
	countPurchases = mr.Define("test.count.structs", countRows(func(rows []purchase) int { return len(rows) }))
	countBlockRows = mr.Define("test.count.blocks", countRows(func(blocks []table.Block) int { return blocks[0].Len }))
)

// BenchmarkStructs reads the same columns as structs and as blocks.
func BenchmarkStructs(b *testing.B) {
	ctx, session, random := b.Context(), testkit.Session(b), rand.New(rand.NewPCG(1, 1))
	rows := make([]purchase, 1_000_000)
	for i := range rows {
		rows[i] = purchase{int64(i), random.Int64N(1e6), float64(random.IntN(1e5)) / 100, []string{"slate", "granite", "marble"}[random.IntN(3)], sometimes(random, "SPRING")}
	}
	for _, format := range []string{"csv", "jsonl", "parquet"} {
		path := filepath.Join(b.TempDir(), "a."+format)
		_, err := table.WriteFile(ctx, path, purchases.Result(mr.FromSlice(session, rows).Dataset))
		testkit.Check(b, err)
		in, err := table.Open(ctx, session, []string{path}, table.Options{})
		testkit.Check(b, err)
		structs, err := purchases.Read(ctx, in)
		testkit.Check(b, err)
		data, err := in.Read(ctx, table.Request{Numbers: []int{0, 1, 2}, Text: []int{3, 4}, Unnumbered: true})
		testkit.Check(b, err)
		for name, count := range map[string]mr.Dataset[int]{
			"structs": countPurchases.Apply(structs, mr.None{}), "blocks": countBlockRows.Apply(data.Blocks, mr.None{}),
		} {
			b.Run(format+"/"+name, func(b *testing.B) {
				for b.Loop() {
					if n, err := count.One(ctx); n != len(rows) {
						b.Fatal(n, err)
					}
				}
			})
		}
	}
}
