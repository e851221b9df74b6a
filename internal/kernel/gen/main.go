// Command gen writes the amd64 assembly of package kernel. With no arguments it writes
// every file, and otherwise those that are named.
//
// Each file here describes the kernels of one subject, once for all vector widths and
// element types, and registers itself with [subject].
package main

import (
	"bytes"
	"fmt"
	"go/format"
	"log"
	"os"
	"regexp"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

var subjects = map[string]func(*file){}

// subject has describe fill NAME_amd64.s, and NAME_amd64.go with its declarations.
func subject(name string, describe func(*file)) { subjects[name] = describe }

// A file is the assembly of one subject.
type file struct {
	*build.Context
	name          string
	registrations bytes.Buffer
	constants     []uint64
	labels        int
}

func main() {
	for name, describe := range subjects {
		if len(os.Args) > 1 && !slices.Contains(os.Args[1:], name) {
			continue
		}
		f := &file{Context: build.NewContext(), name: name}
		describe(f)
		if err := f.write(); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

// avo hands out the registers that only AVX-512 has once the others are taken.
var overflowsAVX2 = regexp.MustCompile(`(?m)^TEXT ·(\w+AVX2)\(.*\n(?:(?:[^T\n].*)?\n)*?.*\b[XY](?:1[6-9]|[23]\d)\b`)

func (f *file) write() error {
	f.writeConstants()
	code, err := f.Result()
	if err != nil {
		return err
	}
	if err := pass.Compile.Execute(code); err != nil {
		return err
	}
	config := printer.Config{Name: "gen/" + f.name + ".go", Pkg: "kernel"}
	assembly, err := printer.NewGoAsm(config).Print(code)
	if err != nil {
		return err
	}
	if found := overflowsAVX2.FindSubmatch(assembly); found != nil {
		return fmt.Errorf("%s needs more than 16 vector registers", found[1])
	}
	stubs, err := printer.NewStubs(config).Print(code)
	if err != nil {
		return err
	}
	stubs, err = format.Source(fmt.Appendf(stubs, "\nfunc init() {\n%s}\n", &f.registrations))
	if err != nil {
		return err
	}
	if err := os.WriteFile("../"+f.name+"_amd64.s", assembly, 0o644); err != nil {
		return err
	}
	return os.WriteFile("../"+f.name+"_amd64.go", stubs, 0o644)
}
