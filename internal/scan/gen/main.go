// Command gen writes the amd64 assembly of packages scan and number.
package main

import (
	"log"
	"os"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	write("scan", "../masks", classify, positions)
	write("number", "../../number/cells", parseCells)
}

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
		check(os.WriteFile(path+suffix, text, 0o644))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A target writes code for one vector width.
type target struct {
	*build.Context
	name      string
	bytes     int
	constants map[string]operand.Mem
	// held lists the constants that the current loop keeps in registers. It is nil if it keeps none.
	held *[]heldConstant
}

type heldConstant struct {
	from operand.Mem
	in   reg.VecVirtual
}

func (t *target) wide() bool { return t.bytes == 64 }

func (t *target) function(name, signature string) {
	t.Function(name + t.name)
	t.SignatureExpr(signature)
	t.Pragma("noescape")
}

func (t *target) vector() reg.VecVirtual {
	if t.wide() {
		return t.ZMM()
	}
	return t.YMM()
}

// base returns the address of a slice parameter's first element.
func (t *target) base(name string) reg.Register { return t.Load(t.Param(name).Base(), t.GP64()) }

func (t *target) zeroed() reg.GPVirtual {
	r := t.GP64()
	t.XORQ(r, r)
	return r
}

// table returns read-only memory that holds n words.
func (t *target) table(name string, n int, word func(i int) uint64) operand.Mem {
	if _, made := t.constants[name]; !made {
		t.constants[name] = t.StaticGlobal(name)
		t.DataAttributes(attr.RODATA | attr.NOPTR)
		for i := range n {
			t.AddDatum(8*i, operand.U64(word(i)))
		}
	}
	return t.constants[name]
}

// words returns a vector with the same value in each 64 bits.
func (t *target) words(name string, word uint64) operand.Op {
	return t.constant(t.table(name, 8, func(int) uint64 { return word }))
}

// byteVector returns a vector whose byte i is value(i).
func (t *target) byteVector(name string, value func(i int) int) operand.Op {
	return t.constant(t.table(name, 8, func(i int) (word uint64) {
		for j := range 8 {
			word |= uint64(byte(value(8*i+j))) << (8 * j)
		}
		return word
	}))
}

func (t *target) repeated(name string, value int) operand.Op {
	return t.byteVector(name, func(int) int { return value })
}

func (t *target) constant(from operand.Mem) operand.Op {
	if t.held == nil {
		return from
	}
	for _, c := range *t.held {
		if c.from == from {
			return c.in
		}
	}
	*t.held = append(*t.held, heldConstant{from, t.vector()})
	return t.constant(from)
}

// loop runs body on each vector of n words. Where there are 32 registers, its constants are loaded once.
func (t *target) loop(name string, n reg.Register, body func(i reg.Register)) {
	var held []heldConstant
	if t.wide() {
		t.held = &held
	}
	i := t.zeroed()
	t.JMP(operand.LabelRef(name + "_constants"))
	t.Label(name)
	body(i)
	t.Label(name + "_next")
	t.ADDQ(operand.U8(t.bytes/8), i)
	t.CMPQ(i, n)
	t.JL(operand.LabelRef(name))
	t.JMP(operand.LabelRef(name + "_done"))
	t.Label(name + "_constants")
	for _, c := range held {
		t.move(c.from, c.in)
	}
	t.JMP(operand.LabelRef(name))
	t.Label(name + "_done")
	t.held = nil
}

// apply returns a new vector that an instruction has set, given its other operands.
func (t *target) apply(instruction func(...operand.Op), operands ...operand.Op) reg.VecVirtual {
	result := t.vector()
	instruction(append(operands, result)...)
	return result
}

// either picks the form of an instruction that the width has.
func (t *target) either(narrow func(a, b, to operand.Op), wide func(...operand.Op)) func(...operand.Op) {
	if t.wide() {
		return wide
	}
	return func(operands ...operand.Op) { narrow(operands[0], operands[1], operands[2]) }
}

func (t *target) and(a, b operand.Op) reg.VecVirtual {
	return t.apply(t.either(t.VPAND, t.VPANDQ), a, b)
}
func (t *target) or(a, b operand.Op) reg.VecVirtual { return t.apply(t.either(t.VPOR, t.VPORQ), a, b) }

// andNot returns a without the bits of b.
func (t *target) andNot(a, b operand.Op) reg.VecVirtual {
	return t.apply(t.either(t.VPANDN, t.VPANDNQ), a, b)
}

func (t *target) move(from, to operand.Op) {
	if t.wide() {
		t.VMOVDQU64(from, to)
	} else {
		t.VMOVDQU(from, to)
	}
}

func (t *target) load(from operand.Op) reg.VecVirtual {
	v := t.vector()
	t.move(from, v)
	return v
}

// broadcast returns a vector of a byte parameter.
func (t *target) broadcast(name string) reg.VecVirtual {
	address, err := t.Param(name).Resolve()
	check(err)
	value, low := t.GP32(), t.XMM()
	t.MOVBLZX(address.Addr, value)
	t.VMOVD(value, low)
	return t.apply(t.VPBROADCASTB, low)
}
