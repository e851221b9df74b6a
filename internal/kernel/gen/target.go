package main

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	op       = operand.Op
	mem      = operand.Mem
	register = reg.Register
)

// A target is one vector width and one element type, and the file being written.
type target struct {
	*file
	bytes int // of a vector
	size  int // of an element
	// needs, if set, names a boolean of package kernel without which the version is not used.
	needs string
}

// widths returns the targets for elements of one size in bytes.
func (f *file) widths(size int) []target { return []target{{f, 32, size, ""}, {f, 64, size, ""}} }

// targets returns every width with float64 and with float32.
func (f *file) targets() []target { return append(f.widths(8), f.widths(4)...) }

func (t target) lanes() int   { return t.bytes / t.size }
func (t target) avx512() bool { return t.bytes == 64 }

var elementType = regexp.MustCompile(`\bT\b`)

// function starts the version of a kernel for this target, and adds it to the variants
// that package kernel declares as name64 or name32. In the signature, T is the element type.
func (t target) function(name, signature string) {
	t.untypedFunction(fmt.Sprint(name, 8*t.size), elementType.ReplaceAllString(signature, fmt.Sprint("float", 8*t.size)))
}

// untypedFunction is function for a kernel that has one element type, whose variants are called name.
func (t target) untypedFunction(name, signature string) {
	level := "AVX2"
	if t.avx512() {
		level = "AVX512"
	}
	t.Function(name + level)
	t.Attributes(attr.NOSPLIT)
	t.Pragma("noescape")
	t.SignatureExpr(signature)
	registration := fmt.Sprintf("%s.add(%s, %[1]s%[2]s)", name, level)
	if t.needs != "" {
		registration = fmt.Sprintf("if %s {\n%s\n}", t.needs, registration)
	}
	fmt.Fprintln(&t.registrations, registration)
}

func (t target) finish() {
	t.VZEROUPPER()
	t.RET()
}

// base, length and integer load a parameter; stride loads a count of elements as bytes.
func (t target) base(name string) register    { return t.Load(t.Param(name).Base(), t.GP64()) }
func (t target) length(name string) register  { return t.Load(t.Param(name).Len(), t.GP64()) }
func (t target) integer(name string) register { return t.Load(t.Param(name), t.GP64()) }

func (t target) stride(name string) register {
	r := t.integer(name)
	t.SHLQ(operand.U8(bits.TrailingZeros(uint(t.size))), r)
	return r
}

// scalar loads a parameter of the element type into every lane.
func (t target) scalar(name string) register {
	parameter, err := t.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return t.broadcast(parameter.Addr)
}

func (t target) cleared() register {
	r := t.GP64()
	t.XORQ(r, r)
	return r
}

func (t target) copyOf(from op) register {
	r := t.GP64()
	t.MOVQ(from, r)
	return r
}

func at(base register) mem              { return mem{Base: base} }
func indexed(base, offset register) mem { return mem{Base: base, Index: offset, Scale: 1} }
func immediate(n int) op                { return operand.U32(n) }

func (f *file) newLabel(name string) operand.LabelRef {
	f.labels++
	return operand.LabelRef(fmt.Sprint(name, f.labels))
}

func (t target) place(label operand.LabelRef) { t.Label(string(label)) }

// countDown runs body while at least step is left in the counter, and takes step off each time.
func (t target) countDown(counter op, step int, body func()) {
	loop, done := t.newLabel("loop"), t.newLabel("done")
	t.CMPQ(counter, immediate(step))
	t.JL(done)
	t.place(loop)
	body()
	t.SUBQ(immediate(step), counter)
	t.CMPQ(counter, immediate(step))
	t.JGE(loop)
	t.place(done)
}

// rows returns the addresses of n rows, up to 8, and the registers to move so that they all move.
func (t target) rows(first, stride register, n int) (addresses []mem, pointers []register) {
	var triple register
	if n > 3 {
		triple = t.GP64()
		t.LEAQ(mem{Base: stride, Index: stride, Scale: 2}, triple)
	}
	for i := 0; i < n; i += 4 {
		p := t.copyOf(first)
		if i > 0 {
			t.LEAQ(mem{Base: p, Index: stride, Scale: 4}, p)
		}
		pointers = append(pointers, p)
		addresses = append(addresses, at(p), indexed(p, stride), mem{Base: p, Index: stride, Scale: 2}, indexed(p, triple))
	}
	return addresses[:n], pointers
}

// constant returns a new register with x in every lane.
func (t target) constant(x float64) register { return t.pattern(t.bitsOf(x)) }

func (t target) bitsOf(x float64) uint64 {
	if t.size == 4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// pattern returns a new register with the given bits in every lane.
func (t target) pattern(bits uint64) register {
	if !slices.Contains(t.constants, bits) {
		t.constants = append(t.constants, bits)
	}
	return t.broadcast(t.pool().Offset(maskBytes + 8*slices.Index(t.constants, bits)))
}

// The pool starts with a vector of ones and one of zeros, from which AVX2 cuts its masks.
const maskBytes = 64

func (f *file) pool() mem { return operand.NewDataAddr(operand.NewStaticSymbol("constants"), 0) }

func (f *file) writeConstants() {
	f.StaticGlobal("constants")
	f.DataAttributes(attr.RODATA | attr.NOPTR)
	const ones = math.MaxUint64
	for _, bits := range append([]uint64{ones, ones, ones, ones, 0, 0, 0, 0}, f.constants...) {
		f.AppendDatum(operand.U64(bits))
	}
}
