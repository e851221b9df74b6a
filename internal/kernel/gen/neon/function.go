package main

import (
	"fmt"
	"go/token"
	"go/types"
	"log"
	"math/bits"
	"regexp"
	"slices"
	"strings"
)

// A function is a kernel being written. Its registers are handed out in order, and those
// taken inside a loop or a [function.scope] are free again after it.
type function struct {
	*file
	name               string
	size               int            // of an element, in bytes
	offsets            map[string]int // of the parameters, and of the result as "ret"
	registers, vectors int            // in use
	labels             int
}

type register string

// R18 belongs to the platform, and those from R27 to Go.
var generalRegisters = strings.Fields("R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 R16 R17 R19 R20 R21 R22 R23 R24 R25 R26")

var elementType = regexp.MustCompile(`\bT\b`)

// generic writes the kernels whose variants are called name64 and name32. In the signature, T is the element type.
func (f *file) generic(name, signature string, body func(*function)) {
	for _, width := range []int{64, 32} {
		f.define(fmt.Sprint(name, width), elementType.ReplaceAllString(signature, fmt.Sprint("float", width)), width/8, body)
	}
}

// float64Only writes the float64 kernel whose variants are called name.
func (f *file) float64Only(name, signature string, body func(*function)) {
	f.define(name, signature, 8, body)
}

func (f *file) define(name, signature string, size int, body func(*function)) {
	offsets, frame := layOut(signature)
	fmt.Fprintf(&f.declared, "//go:noescape\nfunc %sNEON%s\n\n", name, signature)
	fmt.Fprintf(&f.registrations, "\t%s.add(NEON, %[1]sNEON)\n", name)
	fmt.Fprintf(&f.assembly, "\n// func %sNEON%s\nTEXT ·%[1]sNEON(SB), NOSPLIT, $0-%[3]d\n", name, signature, frame)
	t := &function{file: f, name: name, size: size, offsets: offsets}
	body(t)
	t.emit("RET")
}

// layOut returns where a signature's parameters and its result are on the stack, and their size.
func layOut(signature string) (offsets map[string]int, size int) {
	parsed, err := types.Eval(token.NewFileSet(), nil, token.NoPos, "func"+signature)
	if err != nil {
		log.Fatal(err)
	}
	typ, sizes := parsed.Type.(*types.Signature), types.SizesFor("gc", "arm64")
	fields := slices.Collect(typ.Params().Variables())
	for result := range typ.Results().Variables() {
		fields = append(fields, types.NewVar(token.NoPos, nil, "ret", result.Type()))
	}
	offsets = map[string]int{}
	for i, offset := range sizes.Offsetsof(fields) {
		offsets[fields[i].Name()], size = int(offset), int(offset+sizes.Sizeof(fields[i].Type()))
	}
	return offsets, size
}

func (t *function) emit(format string, operands ...any) {
	fmt.Fprintf(&t.assembly, "\t"+format+"\n", operands...)
}

func (t *function) newLabel(name string) string {
	t.labels++
	return fmt.Sprint(name, t.labels)
}

func (t *function) place(label string) { fmt.Fprintf(&t.assembly, "\n%s:\n", label) }

func (t *function) scope(body func()) {
	registers, vectors := t.registers, t.vectors
	body()
	t.registers, t.vectors = registers, vectors
}

// result returns a new register that an instruction has written from the operands given.
func (t *function) result(format string, operands ...any) register {
	if t.registers == len(generalRegisters) {
		log.Fatalf("%s needs too many general registers", t.name)
	}
	r := register(generalRegisters[t.registers])
	t.registers++
	t.emit(format+", %s", append(operands, r)...)
	return r
}

func (t *function) parameter(name string) string {
	return fmt.Sprintf("%s+%d(FP)", name, t.offsets[name])
}

// base, length and integer load a parameter.
func (t *function) base(name string) register {
	return t.result("MOVD %s_base+%d(FP)", name, t.offsets[name])
}

func (t *function) length(name string) register {
	return t.result("MOVD %s_len+%d(FP)", name, t.offsets[name]+8)
}

func (t *function) integer(name string) register { return t.result("MOVD %s", t.parameter(name)) }

// stride loads a count of elements as bytes.
func (t *function) stride(name string) register { return t.inBytes(t.integer(name)) }

func (t *function) inBytes(elements register) register {
	t.emit("LSL $%d, %s", log2(t.size), elements)
	return elements
}

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

func (t *function) copyOf(r register) register { return t.result("MOVD %s", r) }

// advance moves pointers on by some bytes.
func (t *function) advance(bytes int, pointers ...register) {
	for _, p := range pointers {
		t.emit("ADD $%d, %s", bytes, p)
	}
}

// skip moves a pointer on by n strides, where n is a power of two.
func (t *function) skip(n int, stride, pointer register) {
	t.emit("ADD %s<<%d, %s", stride, log2(n), pointer)
}

// rows returns new pointers to n rows.
func (t *function) rows(first, stride register, n int) []register {
	pointers := []register{t.copyOf(first)}
	for i := range n - 1 {
		pointers = append(pointers, t.result("ADD %s, %s", stride, pointers[i]))
	}
	return pointers
}

// countDown runs body while at least step is left in the counter, and takes step off each time.
func (t *function) countDown(counter register, step int, body func()) {
	loop, done := t.newLabel("loop"), t.newLabel("done")
	t.emit("SUBS $%d, %s", step, counter)
	t.emit("BLT %s", done)
	t.place(loop)
	t.scope(body)
	t.emit("SUBS $%d, %s", step, counter)
	t.emit("BGE %s", loop)
	t.place(done)
	t.emit("ADD $%d, %s", step, counter)
}

// repeat runs body as many times as the counter says, and uses the counter up.
func (t *function) repeat(counter register, body func()) {
	loop, done := t.newLabel("loop"), t.newLabel("done")
	t.emit("CBZ %s, %s", counter, done)
	t.place(loop)
	t.scope(body)
	t.emit("SUB $1, %s", counter)
	t.emit("CBNZ %s, %s", counter, loop)
	t.place(done)
}

// strips covers the bytes in a counter with strips of the given widths, the widest first,
// and moves the pointers past each.
func (t *function) strips(bytes register, widths []int, pointers []register, body func(width int)) {
	for _, width := range widths {
		t.countDown(bytes, width, func() {
			body(width)
			t.advance(width, pointers...)
		})
	}
}

// anyLength returns the widths that cover any row: the widest, one vector and one element.
func (t *function) anyLength(widest int) []int {
	return slices.Compact([]int{widest, vectorBytes, t.size})
}
