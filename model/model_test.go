package model_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/model"
)

type line struct {
	Columns []string     `json:"columns"`
	Weights model.Floats `json:"weights"`
}

func Example() {
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "line.model")

	if err := model.Save(path, "line", line{[]string{"x"}, model.Floats{10, 2}}); err != nil {
		fmt.Println(err)
	}
	fmt.Println(model.Load[line](path, "line"))
	// Output: {[x] [10 2]} <nil>
}

func TestEveryChangedOrMissingByteIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "line.model")
	want := line{[]string{"é"}, model.Floats{0.1, math.Inf(-1), 5e-324}}
	testkit.Check(t, model.Save(path, "line", want))
	if got, err := model.Load[line](path, "line"); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	whole, err := os.ReadFile(path)
	testkit.Check(t, err)
	for i := range whole {
		changed := slices.Clone(whole)
		changed[i] ^= 0x81
		for _, contents := range [][]byte{changed, whole[:i]} {
			testkit.Check(t, os.WriteFile(path, contents, 0o600))
			if _, err := model.Load[line](path, "line"); err == nil || !strings.HasPrefix(err.Error(), path+": ") {
				t.Fatalf("at byte %d: got %v", i, err)
			}
		}
	}
	whole[8]++
	testkit.Check(t, os.WriteFile(path, whole, 0o600))
	if _, err := model.Open(path); !strings.Contains(fmt.Sprint(err), "newer Quarry") {
		t.Errorf("got %v", err)
	}
}

func TestSectionsAreReadInPart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "index")
	long := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(long)
	testkit.Check(t, model.Create(path, "index", func(w *model.Writer) error {
		_, _ = io.WriteString(w.Section("short"), "abc")
		_, err := w.Section("long").Write(long)
		return err
	}))
	file, err := model.Open(path)
	testkit.Check(t, err)
	defer file.Close()
	section, err := file.Section("long")
	testkit.Check(t, err)
	for _, at := range []int{230_000, 0, 65_000} {
		got := make([]byte, 70_000)
		if _, err := section.ReadAt(got, int64(at)); err != nil || !bytes.Equal(got, long[at:at+len(got)]) {
			t.Errorf("wrong bytes at %d: %v", at, err)
		}
	}
}
