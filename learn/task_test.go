package learn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/table"
)

func TestALabelOfManyNumbersIsAValue(t *testing.T) {
	const rows = 60_000
	for name, c := range map[string]struct {
		label   func(row int) int
		regress bool
	}{
		"grades":         {func(row int) int { return row * 7 % 10 }, false},
		"sorted letters": {func(row int) int { return row * 26 / rows }, false},
		"prices":         {func(row int) int { return row * 7 % 500 }, true},
		// Its first rows show only a few values.
		"sorted ages": {func(row int) int { return 18 + row*40/rows }, true},
	} {
		text := []byte("x,y\n")
		for row := range rows {
			text = fmt.Appendf(text, "%d.5,%d\n", row%13, c.label(row))
		}
		path := filepath.Join(t.TempDir(), "rows.csv")
		testkit.Check(t, os.WriteFile(path, text, 0o600))
		in, err := table.Open(t.Context(), testkit.Session(t), []string{path}, table.Options{})
		testkit.Check(t, err)
		selection, err := learn.Select(in, learn.Roles{Label: "y"})
		testkit.Check(t, err)
		examples, err := selection.Read(t.Context(), learn.ReadOptions{})
		testkit.Check(t, err)
		same(t, "whether "+name+" are values", examples.Regress, c.regress)
	}
}
