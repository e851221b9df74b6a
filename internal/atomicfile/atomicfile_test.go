package atomicfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/atomicfile"
	"github.com/quarry/quarry/internal/testkit"
)

func TestAnEarlierFileIsIntactUntilCommit(t *testing.T) {
	folder := t.TempDir()
	path, alias := filepath.Join(folder, "result"), filepath.Join(folder, "alias")
	testkit.Check(t, os.WriteFile(path, []byte("old"), 0o600))
	testkit.Check(t, os.Symlink("result", alias))
	for _, want := range []string{"old", "new"} {
		file, err := atomicfile.Create(alias)
		testkit.Check(t, err)
		_, err = file.Write([]byte("new"))
		testkit.Check(t, err)
		if want == "new" {
			testkit.Check(t, file.Commit())
		}
		file.Discard()
		got, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		entries, _ := os.ReadDir(folder)
		if string(got) != want || len(entries) != 2 || info.Mode().Perm() != 0o600 {
			t.Errorf("got %q with mode %v among %v, want %q", got, info.Mode(), entries, want)
		}
	}
}

func TestABadPathFailsAtOnce(t *testing.T) {
	folder := t.TempDir()
	for path, want := range map[string]string{folder: "is a folder", filepath.Join(folder, "absent", "result"): "does not exist"} {
		if _, err := atomicfile.Create(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
