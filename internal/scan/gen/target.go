package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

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

// lanes returns a vector with the same two words in every 128 bits.
func (t *target) lanes(words [2]uint64) operand.Op {
	return t.constant(t.table(fmt.Sprintf("lanes_%x_%x", words[0], words[1]), 8, func(i int) uint64 { return words[i%2] }))
}

func (t *target) word(value int64) operand.Op {
	return t.lanes([2]uint64{uint64(value), uint64(value)})
}

func (t *target) float(value float64) operand.Op { return t.word(int64(math.Float64bits(value))) }

// byteVector returns a vector whose byte i in every 128 bits is value(i).
func (t *target) byteVector(value func(i int) int) operand.Op {
	var words [2]uint64
	for i := range 16 {
		words[i/8] |= uint64(byte(value(i))) << (i % 8 * 8)
	}
	return t.lanes(words)
}

func (t *target) repeated(value int) operand.Op { return t.byteVector(func(int) int { return value }) }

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

// compare gives all ones where a comparison holds, as only AVX2 does by itself.
func (t *target) compare(instruction func(...operand.Op), expand func(k, to operand.Op), a, b operand.Op) reg.VecVirtual {
	if !t.wide() {
		return t.apply(instruction, a, b)
	}
	k, result := t.K(), t.vector()
	instruction(a, b, k)
	expand(k, result)
	return result
}

func (t *target) equal(a, b operand.Op) reg.VecVirtual {
	return t.compare(t.VPCMPEQB, t.VPMOVM2B, a, b)
}

func (t *target) greater(a, b operand.Op) reg.VecVirtual {
	return t.compare(t.VPCMPGTB, t.VPMOVM2B, b, a)
}

func (t *target) equalWords(a, b operand.Op) reg.VecVirtual {
	return t.compare(t.VPCMPEQQ, t.VPMOVM2Q, a, b)
}

func (t *target) greaterWords(a, b operand.Op) reg.VecVirtual {
	return t.compare(t.VPCMPGTQ, t.VPMOVM2Q, b, a)
}

// testAny clears the zero flag if any bit is set.
func (t *target) testAny(v reg.VecVirtual) {
	if !t.wide() {
		t.VPTEST(v, v)
		return
	}
	k := t.K()
	t.VPTESTMQ(v, v, k)
	t.KORTESTB(k, k)
}

// gather looks up words in a table.
func (t *target) gather(table operand.Mem, indices reg.VecVirtual) reg.VecVirtual {
	address, words := t.GP64(), t.load(t.word(0))
	t.LEAQ(table, address)
	from := operand.Mem{Base: address, Index: indices, Scale: 8}
	if t.wide() {
		all := t.K()
		t.KXNORB(reg.K0, reg.K0, all)
		t.VGATHERQPD(from, all, words)
	} else {
		t.VGATHERQPD(t.load(t.word(-1)), from, words)
	}
	return words
}
