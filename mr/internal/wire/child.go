package wire

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// longestTempDir leaves room in a socket's path, which may have about 100 bytes.
const longestTempDir = 70

// A Child is a process that serves a pool of connections.
type Child struct {
	cmd   *exec.Cmd
	stdin io.WriteCloser
	// alive is cancelled when the process has ended.
	alive context.Context

	mu   sync.Mutex
	idle []*Conn
}

// StartChild starts a command.
func StartChild(cmd *exec.Cmd) (*Child, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	alive, ended := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait() // Stop tells how it ended.
		ended()
	}()
	return &Child{cmd: cmd, stdin: stdin, alive: alive}, nil
}

// Take returns an idle connection, or else a new one.
func (c *Child) Take(ctx context.Context) (*Conn, error) {
	c.mu.Lock()
	if n := len(c.idle); n > 0 {
		defer c.mu.Unlock()
		conn := c.idle[n-1]
		c.idle = c.idle[:n-1]
		return conn, nil
	}
	c.mu.Unlock()
	return c.connect(ctx)
}

// Return takes back a connection on which nothing is under way.
func (c *Child) Return(conn *Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, conn)
}

func (c *Child) connect(ctx context.Context) (*Conn, error) {
	parent := os.TempDir()
	if len(parent) > longestTempDir {
		parent = "/tmp"
	}
	folder, err := os.MkdirTemp(parent, "quarry-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "socket")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	stop := func() { _ = listener.Close() }
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	defer context.AfterFunc(c.alive, stop)()
	if _, err := fmt.Fprintln(c.stdin, path); err != nil {
		return nil, broken(err)
	}
	socket, err := listener.AcceptUnix()
	if err != nil {
		return nil, broken(err)
	}
	return newConn(socket), nil
}

// Stop asks the process to end, kills it if it takes longer than patience, and returns how it ended.
func (c *Child) Stop(patience time.Duration) *os.ProcessState {
	c.mu.Lock()
	for _, conn := range c.idle {
		conn.Close()
	}
	c.idle = nil
	c.mu.Unlock()
	_ = c.stdin.Close() // It may have ended already.
	defer time.AfterFunc(patience, func() { _ = c.cmd.Process.Kill() }).Stop()
	<-c.alive.Done()
	return c.cmd.ProcessState
}

// ServeParent is the child's side. It serves each connection on a new goroutine, and
// returns when the parent has gone.
func ServeParent(paths io.Reader, serve func(*Conn)) {
	for lines := bufio.NewScanner(paths); lines.Scan(); {
		// A failure means that the parent has stopped waiting for this one.
		if socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: lines.Text()}); err == nil {
			go serve(newConn(socket))
		}
	}
}
