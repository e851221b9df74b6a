package table_test

import (
	"os"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

var blockLengths = mr.Define("test.lengths", func(_ mr.None, blocks mr.Flow[table.Block]) mr.Flow[int] {
	return mr.Map(blocks, func(b table.Block) int { return b.Len })
})

var chunkLengths = mr.Define("test.chunks", func(_ mr.None, chunks mr.Flow[table.Chunk]) mr.Flow[int] {
	return mr.Map(chunks, func(c table.Chunk) int { return c.Lines })
})

// benchmarkFile returns the file that QUARRY_BENCH_FILE names.
func benchmarkFile(b *testing.B) []string {
	path := os.Getenv("QUARRY_BENCH_FILE")
	info, err := os.Stat(path)
	if err != nil {
		b.Skip("set QUARRY_BENCH_FILE to a large file")
	}
	b.SetBytes(info.Size())
	return []string{path}
}

func benchmarkRead(b *testing.B, asNumbers bool) {
	paths := benchmarkFile(b)
	session := testkit.Session(b)
	for b.Loop() {
		in, err := table.Open(b.Context(), session, paths, table.Options{})
		testkit.Check(b, err)
		var request table.Request
		for i, c := range in.Columns() {
			if c.Numeric && asNumbers {
				request.Numbers = append(request.Numbers, i)
			} else {
				request.Text = append(request.Text, i)
			}
		}
		data, err := in.Read(b.Context(), request)
		testkit.Check(b, err)
		_, err = blockLengths.Apply(data.Blocks, mr.None{}).Collect(b.Context())
		testkit.Check(b, err)
	}
}

func BenchmarkReadNumbers(b *testing.B) { benchmarkRead(b, true) }
func BenchmarkReadIDs(b *testing.B)     { benchmarkRead(b, false) }

func BenchmarkOpen(b *testing.B) {
	paths := benchmarkFile(b)
	session := testkit.Session(b)
	for b.Loop() {
		_, err := table.Open(b.Context(), session, paths, table.Options{})
		testkit.Check(b, err)
	}
}

func BenchmarkReadChunks(b *testing.B) {
	paths := benchmarkFile(b)
	session := testkit.Session(b)
	for b.Loop() {
		in, err := table.OpenText(b.Context(), session, paths, table.Options{})
		testkit.Check(b, err)
		chunks, err := in.Chunks(b.Context(), false)
		testkit.Check(b, err)
		_, err = chunkLengths.Apply(chunks, mr.None{}).Collect(b.Context())
		testkit.Check(b, err)
	}
}
