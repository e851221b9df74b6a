package main

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr/mrflag"
	"github.com/quarry/quarry/table"
)

func TestRevenueByCountry(t *testing.T) {
	output := filepath.Join(t.TempDir(), "revenue.parquet")
	testkit.Check(t, run(t.Context(), new(mrflag.Config), []string{"../orders.csv", "../customers.csv", output}))
	written, err := revenues.Open(t.Context(), testkit.Session(t), []string{output}, table.Options{})
	testkit.Check(t, err)
	got, err := written.Collect(t.Context())
	testkit.Check(t, err)
	if want := []revenue{{"Italy", 48050 + 99900 + 230000 + 7500}, {"Norway", 125000 + 15000}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
