package table_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/mr/local"
	"github.com/quarry/quarry/table"
)

// An openCounter counts the files that the driver opens. Tasks get their file system from the embedded engine.
type openCounter struct {
	*local.Engine
	engine.LocalFiles
	opened atomic.Int64
}

func (c *openCounter) Files() engine.FileSystem { return c }

func (c *openCounter) Open(file engine.FileInfo) (engine.File, error) {
	c.opened.Add(1)
	return c.LocalFiles.Open(file)
}

func TestTasksFetchTheFootersOfManyFiles(t *testing.T) {
	const parts, sampled = 20, 10_000
	files := []string{"0.parquet", parquetOf(t, "x", slices.Repeat([][]float64{{0}}, sampled)...)}
	want := make([]float64, sampled)
	for part := 1.0; part < parts; part++ {
		files = append(files, fmt.Sprint(part, ".parquet"), parquetOf(t, "x", []float64{part}))
		want = append(want, part)
	}
	counter := &openCounter{Engine: local.New(local.Options{})}
	session := mr.Open(counter)
	defer session.Close()
	_, err := table.Open(t.Context(), session, savedAs(t, files...), table.Options{})
	// It opens each file to learn its format, and the first again for the sample.
	if opened := counter.opened.Load(); err != nil || opened != parts+1 {
		t.Errorf("the driver opened %d files (%v), want %d", opened, err, parts+1)
	}

	threshold.Shrink(t)
	request := table.Request{Numbers: []int{0}}
	blocks, err := blocksOf(t, table.Options{}, request, files...)
	testkit.Check(t, err)
	var got []float64
	for _, b := range blocks {
		got = append(got, b.Numbers...)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the %d values are not those of the files, in order", len(got))
	}
	for _, part := range []int{7, 8} {
		files[2*part+1] = files[2*part+1][:len(files[2*part+1])-3]
	}
	if _, err := blocksOf(t, table.Options{}, request, files...); err == nil || !strings.Contains(err.Error(), "7.parquet: the file does not end as Parquet does") {
		t.Errorf("files that are cut short gave %v", err)
	}
}
