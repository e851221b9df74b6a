// Package patherr rewrites file system errors with the names that the user gave.
package patherr

import (
	"errors"
	"fmt"
	"io/fs"
)

// Named replaces the system call and path in an error with the name that the user knows.
func Named(name string, err error) error {
	return fmt.Errorf("%s: %w", name, cause(err))
}

// Writing returns "cannot write NAME: CAUSE". It returns nil for nil.
func Writing(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", name, cause(err))
}

func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
