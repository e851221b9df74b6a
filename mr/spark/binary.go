package spark

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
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
		binary, err := os.ReadFile(self)
		if err == nil && isRemote(options.Master) && isDynamic(binary) {
			return nil, errDynamic
		}
		return binary, err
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

var errDynamic = errors.New("this program is linked to this machine's C library, which the executors may lack: " +
	"build it with CGO_ENABLED=0 or, if they do have that library, name it with --task-binary")

// isDynamic reports whether a Linux binary needs shared libraries, as Go's do by default where there is a C compiler.
func isDynamic(binary []byte) bool {
	file, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return false
	}
	libraries, _ := file.ImportedLibraries() // A static binary has no such table.
	return len(libraries) > 0
}

// isRemote reports whether a master is known to have executors that may be on other machines.
func isRemote(master string) bool {
	if address, err := url.Parse(master); err == nil && address.Scheme == "spark" {
		ip, _ := netip.ParseAddr(address.Hostname())
		return address.Hostname() != "localhost" && !ip.IsLoopback()
	}
	return master != "" && !isLocal(master)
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
