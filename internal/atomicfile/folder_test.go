package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func names(t *testing.T, folder string) (found []string) {
	entries, err := os.ReadDir(folder)
	check(t, err)
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

func stage(t *testing.T, folder string, files ...string) *Folder {
	f, err := CreateFolder(folder)
	check(t, err)
	for _, name := range files {
		check(t, os.WriteFile(f.Path(name), []byte("staged"), 0o600))
	}
	return f
}

func TestAFolderThatExistsIsKept(t *testing.T) {
	parent := t.TempDir()
	folder := filepath.Join(parent, "out")
	check(t, os.MkdirAll(filepath.Join(folder, "lost+found"), 0o700))
	before, _ := os.Stat(folder)
	f := stage(t, folder, "a")
	if beside := names(t, parent); len(beside) != 1 {
		t.Errorf("the parent holds %v", beside)
	}
	check(t, f.Commit("done"))
	after, _ := os.Stat(folder)
	if got := names(t, folder); !os.SameFile(before, after) || after.Mode() != before.Mode() || !slices.Equal(got, []string{"a", "done", "lost+found"}) {
		t.Errorf("got %v with mode %v", got, after.Mode())
	}
}

func TestACommitReplacesNothing(t *testing.T) {
	folder := t.TempDir()
	f := stage(t, folder, "a", "b")
	check(t, os.WriteFile(filepath.Join(folder, "b"), []byte("mine"), 0o600))
	err := f.Commit("done")
	if got, _ := os.ReadFile(filepath.Join(folder, "b")); err == nil || string(got) != "mine" || len(names(t, folder)) != 1 {
		t.Errorf("got %q among %v, with the error %v", got, names(t, folder), err)
	}
}

func TestOnlyAKilledRunsStagingIsRemoved(t *testing.T) {
	folder := t.TempDir()
	first := stage(t, folder, "a")
	if _, err := CreateFolder(folder); !errors.Is(err, ErrNotEmpty) {
		t.Fatalf("beside a live run: got %v", err)
	}
	check(t, first.lock.Close()) // as a kill would
	check(t, stage(t, folder, "b").Commit("done"))
	if got := names(t, folder); !slices.Equal(got, []string{"b", "done"}) {
		t.Errorf("got %v", got)
	}
}
