package process

import "os/exec"

// A group is only the program itself, since Windows has no signal for a group of processes.
type group struct{ cmd *exec.Cmd }

func startInGroup(cmd *exec.Cmd) (*group, error) { return &group{cmd}, cmd.Start() }

func (g *group) kill() { _ = g.cmd.Process.Kill() }
