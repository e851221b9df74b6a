//go:build unix

package process

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A group is a program and all that it starts.
//
// Its leader is a shell that waits for a pipe to close and then kills the group. Only this
// process holds that pipe, so the group ends with it even if it is killed or exits at once.
type group struct {
	leader  *exec.Cmd
	program *os.Process
	once    sync.Once
}

func startInGroup(cmd *exec.Cmd) (*group, error) {
	g := &group{leader: exec.Command("sh", "-c", "trap '' HUP INT TERM; read line; kill -9 0")}
	g.leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := g.leader.StdinPipe(); err != nil { // The command holds it open until Wait.
		return nil, err
	}
	if err := g.leader.Start(); err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		g.kill()
		return nil, err
	}
	g.program = cmd.Process
	return g, nil
}

func (g *group) kill() {
	g.once.Do(func() {
		// The leader has not been waited for, so its number still names this group.
		_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
		if g.program != nil {
			_ = g.program.Kill() // It may have left the group.
		}
		_ = g.leader.Wait()
	})
}
