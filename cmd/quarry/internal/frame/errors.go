package frame

import (
	"errors"
	"fmt"
	"strings"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
)

// usageStatus is the exit status of wrong usage.
const usageStatus = 2

// An exitError sets the exit status. Without an error of its own, nothing is printed.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

func (e exitError) Unwrap() error { return e.err }

// Usagef returns an error in how the command was called, which gives exit status 2.
func Usagef(format string, args ...any) error {
	return exitError{usageStatus, fmt.Errorf(format, args...)}
}

// withHint names the flag that would help with an error from the library, which knows no flags.
func withHint(err error) error {
	if _, ok := errors.AsType[*mr.MemoryError](err); ok {
		return fmt.Errorf("%w; raise --memory or ask for less", err)
	}
	if errors.Is(err, engine.ErrScratch) && !strings.Contains(err.Error(), "--temp-dir") {
		return fmt.Errorf("%w; choose another folder with --temp-dir", err)
	}
	return err
}
