package table_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

func sessionWithin(t *testing.T, memory int64) *mr.Session {
	session := mr.Open(local.New(local.Options{Memory: memory}))
	t.Cleanup(func() { testkit.Check(t, session.Close()) })
	return session
}

func TestALineThatTheBudgetCannotHoldIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "long.txt")
	testkit.Check(t, os.WriteFile(path, []byte("short\n"+strings.Repeat("a ", 3<<20)+"\n"), 0o600))
	for memory, fits := range map[int64]bool{64 << 20: false, 256 << 20: true} {
		in, err := table.OpenText(t.Context(), sessionWithin(t, memory), []string{path}, table.Options{})
		testkit.Check(t, err)
		lines, err := in.Lines(t.Context())
		testkit.Check(t, err)
		_, err = lines.Collect(t.Context())
		if _, refused := errors.AsType[*mr.MemoryError](err); fits && err != nil || !fits && !refused {
			t.Errorf("within %d bytes: got %v", memory, err)
		}
	}
}

func TestLongParquetValuesThatAreNotAskedForCostLittle(t *testing.T) {
	session, long := sessionWithin(t, 64<<20), strings.Repeat("a", 20<<20)
	fields := []table.Field{{Name: "x", Kind: table.Float}, {Name: "repeated", Kind: table.Text}, {Name: "huge", Kind: table.Text}}
	result := table.NewResult(session, fields, 200, func(i int, row *table.Row) {
		row.Float(float64(i)).Text(long[:100_000]).Text(long[:len(long)*(1-min(i, 1))])
	})
	var file bytes.Buffer
	_, err := table.Write(t.Context(), &file, result, table.Parquet)
	testkit.Check(t, err)
	path := filepath.Join(t.TempDir(), "long.parquet")
	testkit.Check(t, os.WriteFile(path, file.Bytes(), 0o600))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	in, err := table.Open(t.Context(), session, []string{path}, table.Options{})
	testkit.Check(t, err)
	read := func(request table.Request) error {
		data, err := in.Read(t.Context(), request)
		testkit.Check(t, err)
		return data.Blocks.Each(t.Context(), func([]table.Block) error { return nil })
	}
	testkit.Check(t, read(table.Request{Numbers: []int{0}}))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 12<<20 {
		t.Errorf("reading 200 numbers allocated %d bytes", allocated)
	}
	if _, refused := errors.AsType[*mr.MemoryError](read(table.Request{Text: []int{2}})); !refused {
		t.Error("a page of 20 MB was read within 64 MiB")
	}
}
