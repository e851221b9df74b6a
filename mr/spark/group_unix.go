//go:build unix

package spark

import "syscall"

// ownGroup keeps Ctrl-C from reaching the bridge, which would then end without cleaning up.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
