package main

import (
	"fmt"
	"log"
	"math"
)

const vectorBytes = 16

// A vector is the number of a vector register.
type vector int

// typed returns the choice for float64 or the one for float32.
func typed[V any](t *function, for64, for32 V) V {
	if t.size == 8 {
		return for64
	}
	return for32
}

func (t *function) vector() vector {
	if t.vectors == 32 {
		log.Fatalf("%s needs too many vector registers", t.name)
	}
	t.vectors++
	return vector(t.vectors - 1)
}

// strip returns new vectors for a width in bytes. NEON has no masks, so a width under
// a vector's takes the first lanes of one, and loading it clears the others.
func (t *function) strip(width int) []vector {
	vectors := make([]vector, max(1, width/vectorBytes))
	for i := range vectors {
		vectors[i] = t.vector()
	}
	return vectors
}

func (t *function) zeros(width int) []vector {
	vectors := t.strip(width)
	for _, v := range vectors {
		t.emit("VMOVI $0, V%d.B16", v)
	}
	return vectors
}

func (t *function) zero() vector { return t.zeros(vectorBytes)[0] }

// lanes spells a vector as elements.
func (t *function) lanes(v vector) string { return fmt.Sprintf("V%d.%s", v, typed(t, "D2", "S4")) }

var moves = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}

func (t *function) load(from register, width int) []vector {
	vectors := t.strip(width)
	if len(vectors) == 1 {
		t.emit("%s (%s), F%d", moves[width], from, vectors[0])
	}
	for i := 0; i+1 < len(vectors); i += 2 {
		t.emit("FLDPQ %d(%s), (F%d, F%d)", i*vectorBytes, from, vectors[i], vectors[i+1])
	}
	return vectors
}

func (t *function) store(to register, width int, vectors ...vector) {
	if len(vectors) == 1 {
		t.emit("%s F%d, (%s)", moves[width], vectors[0], to)
	}
	for i := 0; i+1 < len(vectors); i += 2 {
		t.emit("FSTPQ (F%d, F%d), %d(%s)", vectors[i], vectors[i+1], i*vectorBytes, to)
	}
}

// broadcast loads an element into every lane, and moves the pointer on by the step, or to the next element.
func (t *function) broadcast(from register, step ...register) vector {
	v := t.vector()
	if len(step) == 0 {
		t.emit("VLD1R.P %d(%s), [%s]", t.size, from, t.lanes(v))
	} else {
		t.emit("VLD1R.P (%s)(%s), [%s]", from, step[0], t.lanes(v))
	}
	return v
}

// spread returns a new vector with a general register's bits in every lane.
func (t *function) spread(r register) vector {
	v := t.vector()
	t.emit("VDUP %s, %s", r, t.lanes(v))
	return v
}

// scalar loads a parameter of the element type into every lane.
func (t *function) scalar(name string) vector {
	v := t.vector()
	t.emit("%s %s, F%d", moves[t.size], t.parameter(name), v)
	t.emit("VDUP V%d.%s[0], %s", v, typed(t, "D", "S"), t.lanes(v))
	return v
}

func (t *function) constant(x float64) vector {
	v := t.vector()
	bits := typed(t, math.Float64bits(x), uint64(math.Float32bits(float32(x)))*(1<<32+1))
	t.emit("VMOVQ $%#x, $%#[1]x, V%d // %g", bits, v, x)
	return v
}

// set copies v to dst, which it returns.
func (t *function) set(dst, v vector) vector {
	t.emit("VMOV V%d.B16, V%d.B16", v, dst)
	return dst
}

func (t *function) clone(v vector) vector { return t.set(t.vector(), v) }

// An operation is an instruction on the lanes of two vectors. Go's assembler lacks those that have an encoding here.
type operation struct {
	mnemonic string
	encoding uint32 // for float32, with V0 as every operand
}

var (
	addProduct         = operation{mnemonic: "VFMLA"}
	zipLow             = operation{mnemonic: "VZIP1"}
	zipHigh            = operation{mnemonic: "VZIP2"}
	plus               = operation{"VFADD", 0x4e20d400}
	minus              = operation{"VFSUB", 0x4ea0d400}
	times              = operation{"VFMUL", 0x6e20dc00}
	absoluteDifference = operation{"VFABD", 0x6ea0d400}
	minimum            = operation{"VFMIN", 0x4ea0f400}
	maximum            = operation{"VFMAX", 0x4e20f400}
	greater            = operation{"VFCMGT", 0x6ea0e400}
	addPairs           = operation{"VFADDP", 0x6e20d400}
)

// do is dst = a op b, or dst += a·b for addProduct. It returns dst.
func (t *function) do(op operation, dst, a, b vector) vector {
	text := fmt.Sprintf("%s %s, %s, %s", op.mnemonic, t.lanes(b), t.lanes(a), t.lanes(dst))
	if op.encoding == 0 {
		t.emit("%s", text)
	} else {
		t.emit("WORD $%#x // %s", op.encoding|uint32(t.size/8<<22)|uint32(b<<16|a<<5|dst), text)
	}
	return dst
}

// replace sets the lanes of dst that the mask chooses to those of v.
func (t *function) replace(dst, mask, v vector) {
	t.emit("VBIT V%d.B16, V%d.B16, V%d.B16", mask, v, dst)
}

// addScaled is y += factor·x, for strips.
func (t *function) addScaled(y []vector, factor vector, x []vector) {
	for i := range y {
		t.do(addProduct, y[i], factor, x[i])
	}
}

// addTo adds a strip to the one in memory.
func (t *function) addTo(to register, width int, x ...vector) {
	t.scope(func() {
		sums := t.load(to, width)
		for i, sum := range sums {
			t.do(plus, sum, sum, x[i])
		}
		t.store(to, width, sums...)
	})
}

// total adds up all the lanes of some vectors, in every lane of the first, which it returns.
func (t *function) total(vectors []vector) vector {
	sum := vectors[0]
	for _, v := range vectors[1:] {
		t.do(plus, sum, sum, v)
	}
	for range log2(vectorBytes / t.size) {
		t.do(addPairs, sum, sum, sum)
	}
	return sum
}
