package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gofrs/flock"
)

// ErrNotEmpty is the error for a folder that holds something already.
var ErrNotEmpty = errors.New("the folder is not empty")

// A Folder stages files that are to appear together. A folder that exists is never replaced: the files
// are staged inside it, so its owner, group, mode and file system hold for them from the start.
type Folder struct {
	target  string
	staging string
	lock    *flock.Flock // tells a live run's staging from what a killed one left
}

// CreateFolder starts to fill a folder that is absent or empty. It fails now if that could not be done later.
func CreateFolder(path string) (*Folder, error) {
	f := &Folder{target: followLinks(filepath.Clean(path))}
	home := f.target
	if err := checkEmpty(f.target); errors.Is(err, fs.ErrNotExist) {
		home = filepath.Dir(f.target)
	} else if err != nil {
		return nil, err
	}
	f.staging = temporaryName(home)
	if err := os.Mkdir(f.staging, 0o700); err != nil {
		return nil, explainAbsent(home, err)
	}
	f.lock = newLock(f.staging)
	_, _ = f.lock.TryLock() // Some file systems have no locks.
	if err := os.Mkdir(f.Path(""), 0o777); err != nil {
		f.Discard()
		return nil, err
	}
	return f, nil
}

func newLock(staging string) *flock.Flock {
	return flock.New(filepath.Join(staging, "lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR))
}

// checkEmpty overlooks the lost+found of a mount point, and removes the staging of killed runs.
func checkEmpty(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var staged []string
	for _, entry := range entries {
		switch {
		case entry.IsDir() && entry.Name() == "lost+found":
		case entry.IsDir() && isTemporaryName(entry.Name()):
			staged = append(staged, filepath.Join(folder, entry.Name()))
		default:
			return ErrNotEmpty
		}
	}
	for _, staging := range staged {
		left := Folder{staging: staging, lock: newLock(staging)}
		if free, _ := left.lock.TryLock(); !free {
			return fmt.Errorf("%w: another run is writing to %s", ErrNotEmpty, staging)
		}
		left.Discard()
	}
	return nil
}

func isTemporaryName(name string) bool {
	return regexp.MustCompile(`^\.quarry-[A-Z2-7]{26,}$`).MatchString(name)
}

// Path returns where to write a file until Commit.
func (f *Folder) Path(name string) string { return filepath.Join(f.staging, "files", name) }

// Commit moves the files into the folder, and then an empty file named marker. It replaces none.
func (f *Folder) Commit(marker string) error {
	defer f.Discard()
	entries, err := os.ReadDir(f.Path(""))
	if err != nil {
		return err
	}
	if err := os.WriteFile(f.Path(marker), nil, 0o666); err != nil {
		return err
	}
	if _, err := os.Lstat(f.target); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(f.Path(""), f.target)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	names = append(names, marker)
	for i, name := range names {
		if err := f.move(name); err != nil {
			for _, moved := range names[:i] {
				_ = os.Remove(filepath.Join(f.target, moved))
			}
			return err
		}
	}
	return nil
}

func (f *Folder) move(name string) error {
	to := filepath.Join(f.target, name)
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("something else has put %s there", name)
	}
	return os.Rename(f.Path(name), to)
}

// Discard drops the files. After Commit it does nothing.
func (f *Folder) Discard() {
	_ = f.lock.Close()
	_ = os.RemoveAll(f.staging)
}
