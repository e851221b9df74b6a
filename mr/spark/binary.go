package spark

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/quarry/quarry/mr/internal/wire"
	"github.com/quarry/quarry/mr/internal/worker"
)

// taskBinary returns the contents of the binary that executors will run.
func taskBinary(options Options) ([]byte, error) {
	self, err := worker.Executable()
	if err != nil {
		return nil, err
	}
	if options.TaskBinary == "" {
		if runtime.GOOS != "linux" && !isLocal(options.Master) {
			return nil, fmt.Errorf("a cluster is unlikely to run this %s binary: build the program with GOOS=linux, and name that with --task-binary", runtime.GOOS)
		}
		return os.ReadFile(self)
	}
	binary, err := os.ReadFile(options.TaskBinary)
	if err != nil {
		return nil, err
	}
	if err := checkBinary(binary); err != nil {
		return nil, fmt.Errorf("%s cannot be the task binary: %w", options.TaskBinary, err)
	}
	return binary, nil
}

// checkBinary refuses what would fail on the executors or, worse, read the driver's records as other types.
func checkBinary(binary []byte) error {
	theirs, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return errors.New("it is not a Go program")
	}
	if ours, ok := debug.ReadBuildInfo(); ok {
		if theirs.Path != ours.Path {
			return fmt.Errorf("it is a build of %s, not of %s", theirs.Path, ours.Path)
		}
		if a, b := theirs.Main.Version, ours.Main.Version; a != b && strings.HasPrefix(a, "v") && strings.HasPrefix(b, "v") {
			return fmt.Errorf("it is version %s, and the driver is %s", a, b)
		}
	}
	for _, setting := range theirs.Settings {
		if setting.Key == "GOARCH" && setting.Value != "amd64" && setting.Value != "arm64" {
			return fmt.Errorf("it is built for %s, not for amd64 or arm64", setting.Value)
		}
	}
	if !bytes.Contains(binary, []byte(wire.Protocol)) {
		return fmt.Errorf("it does not speak %s", wire.Protocol)
	}
	return nil
}
