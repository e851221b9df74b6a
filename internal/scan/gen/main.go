// Command gen writes the amd64 assembly of packages scan and number.
package main

import (
	"log"
	"os"
	"regexp"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

func main() {
	write("scan", "../masks", classify, resolveQuotes, findCells, positions)
	write("number", "../../number/cells", parseShort, parseLong)
}

// avo hands out the registers that only AVX-512 has once the others are taken.
var overflowsAVX2 = regexp.MustCompile(`(?m)^TEXT ·(\w+AVX2)\(.*\n(?:(?:[^T\n].*)?\n)*?.*\b[XY](?:1[6-9]|[23]\d)\b`)

// write makes PATH_amd64.s and its declarations, with each kernel at both vector widths.
func write(pkg, path string, kernels ...func(*target)) {
	c := build.NewContext()
	constants := map[string]operand.Mem{}
	for _, kernel := range kernels {
		kernel(&target{Context: c, name: "AVX2", bytes: 32, constants: constants})
		kernel(&target{Context: c, name: "AVX512", bytes: 64, constants: constants})
	}
	code, err := c.Result()
	check(err)
	check(pass.Compile.Execute(code))
	config := printer.Config{Name: "internal/scan/gen", Pkg: pkg}
	for suffix, p := range map[string]printer.Printer{"_amd64.s": printer.NewGoAsm(config), "_stubs_amd64.go": printer.NewStubs(config)} {
		text, err := p.Print(code)
		check(err)
		if found := overflowsAVX2.FindSubmatch(text); found != nil {
			log.Fatalf("%s needs more than 16 vector registers", found[1])
		}
		check(os.WriteFile(path+suffix, text, 0o644))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
