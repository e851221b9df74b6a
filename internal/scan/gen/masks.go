package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// classify is described by its portable twin in package scan.
func classify(t *target) {
	t.function("classify", "func(text []byte, delimiter byte, masks []uint64, stride int, found *[6]uint64)")
	text, left := t.base("text"), t.Load(t.Param("text").Len(), t.GP64())
	out, stride := t.base("masks"), t.Load(t.Param("stride"), t.GP64())
	t.SHLQ(operand.U8(3), stride)
	delimiter := t.broadcast("delimiter")
	newline, quote := t.load(t.repeated('\n')), t.load(t.repeated('"'))
	// Looked up by a byte's low four bits, this equals only a space, a tab or a carriage return.
	spaces := t.load(t.byteVector(func(i int) int { return [16]int{0: ' ', '\t': '\t', '\r': '\r'}[i%16] }))
	carriageReturn := t.load(t.repeated('\r'))
	commentMarks := t.load(t.byteVector(func(i int) int { return [16]int{0: 1, '#' % 16: '#', '%' % 16: '%'}[i%16] }))
	allBytes := t.load(t.word(0))
	lines, anyQuote, anySpace, anyIndent := t.zeroed(), t.zeroed(), t.zeroed(), t.zeroed()
	carry := t.GP64()
	t.MOVQ(operand.Mem{Base: t.Load(t.Param("found"), t.GP64()), Disp: 32}, carry)

	t.Label("word")
	var parts []reg.VecVirtual
	for at := 0; at < 64; at += t.bytes {
		parts = append(parts, t.load(operand.Mem{Base: text, Disp: at}))
		t.either(t.VPOR, t.VPORQ)(parts[len(parts)-1], allBytes, allBytes)
	}
	newlines := t.matches(parts, func(reg.VecVirtual) operand.Op { return newline })
	separators := t.matches(parts, func(reg.VecVirtual) operand.Op { return delimiter })
	t.ORQ(newlines, separators)
	t.MOVQ(separators, operand.Mem{Base: out})
	t.MOVQ(newlines, operand.Mem{Base: out, Index: stride, Scale: 1})
	blanks := t.matches(parts, func(part reg.VecVirtual) operand.Op { return t.apply(t.VPSHUFB, part, spaces) })
	t.ANDNQ(blanks, separators, blanks)
	t.MOVQ(blanks, operand.Mem{Base: out, Index: stride, Scale: 2})
	t.ORQ(blanks, anySpace)
	t.ORQ(blanks, separators)
	t.ORQ(t.matches(parts, func(part reg.VecVirtual) operand.Op { return t.apply(t.VPSHUFB, part, commentMarks) }), separators)
	t.LEAQ(operand.Mem{Base: carry, Index: newlines, Scale: 2}, carry)
	t.ANDQ(carry, separators)
	t.ORQ(separators, anyIndent)
	t.MOVQ(newlines, carry)
	t.SHRQ(operand.U8(63), carry)
	t.POPCNTQ(newlines, newlines)
	t.ADDQ(newlines, lines)
	quotes, second := t.matches(parts, func(reg.VecVirtual) operand.Op { return quote }), t.GP64()
	t.LEAQ(operand.Mem{Base: out, Index: stride, Scale: 1}, second)
	t.MOVQ(quotes, operand.Mem{Base: second, Index: stride, Scale: 2})
	t.ORQ(quotes, anyQuote)
	returns := t.matches(parts, func(reg.VecVirtual) operand.Op { return carriageReturn })
	t.MOVQ(returns, operand.Mem{Base: out, Index: stride, Scale: 4})
	t.ADDQ(operand.U8(64), text)
	t.ADDQ(operand.U8(8), out)
	t.SUBQ(operand.U8(64), left)
	t.JG(operand.LabelRef("word"))

	found := t.Load(t.Param("found"), t.GP64())
	t.ADDQ(lines, operand.Mem{Base: found})
	t.ORQ(anyQuote, operand.Mem{Base: found, Disp: 8})
	t.ORQ(anySpace, operand.Mem{Base: found, Disp: 16})
	t.ORQ(anyIndent, operand.Mem{Base: found, Disp: 24})
	t.MOVQ(carry, operand.Mem{Base: found, Disp: 32})
	t.ORQ(t.topBits(allBytes), operand.Mem{Base: found, Disp: 40})
	t.VZEROUPPER()
	t.RET()
}

// matches returns a bit for each of 64 bytes that equals its counterpart.
func (t *target) matches(parts []reg.VecVirtual, counterpart func(reg.VecVirtual) operand.Op) reg.GPVirtual {
	if t.wide() {
		k, bits := t.K(), t.GP64()
		t.VPCMPEQB(counterpart(parts[0]), parts[0], k)
		t.KMOVQ(k, bits)
		return bits
	}
	low := t.topBits(t.apply(t.VPCMPEQB, counterpart(parts[0]), parts[0]))
	high := t.topBits(t.apply(t.VPCMPEQB, counterpart(parts[1]), parts[1]))
	t.SHLQ(operand.U8(32), high)
	t.ORQ(high, low)
	return low
}

// topBits gathers the top bit of each byte.
func (t *target) topBits(v reg.VecVirtual) reg.GPVirtual {
	bits := t.GP64()
	if t.wide() {
		k := t.K()
		t.VPMOVB2M(v, k)
		t.KMOVQ(k, bits)
	} else {
		t.VPMOVMSKB(v, bits.As32())
	}
	return bits
}

// positions is described by its portable twin in package scan. It writes a fixed number of
// positions at a time, whether or not there are so many, since a branch would be mispredicted.
func positions(t *target) {
	t.function("positions", "func(to []uint32, mask []uint64, first uint32) int")
	out, mask, left := t.base("to"), t.base("mask"), t.Load(t.Param("mask").Len(), t.GP64())
	n, first := t.zeroed(), t.Load(t.Param("first"), t.GP32())
	begin, some, advance, step := t.positionsByCounting(first)
	if t.wide() {
		begin, some, advance, step = t.positionsByCompressing(first)
	}

	t.Label("word")
	bits, at, count := t.GP64(), t.GP64(), t.GP64()
	t.MOVQ(operand.Mem{Base: mask}, bits)
	t.POPCNTQ(bits, count)
	t.LEAQ(operand.Mem{Base: out, Index: n, Scale: 4}, at)
	t.ADDQ(count, n)
	begin(bits)
	t.Label("more")
	some(bits, at)
	t.ADDQ(operand.U8(4*step), at)
	t.SUBQ(operand.U8(step), count)
	t.JG(operand.LabelRef("more"))
	advance()
	t.ADDQ(operand.U8(8), mask)
	t.DECQ(left)
	t.JG(operand.LabelRef("word"))
	t.Store(n, t.ReturnIndex(0))
	t.VZEROUPPER()
	t.RET()
}

func (t *target) positionsByCounting(first reg.Register) (begin func(bits reg.Register), some func(bits, at reg.Register), advance func(), step int) {
	some = func(bits, at reg.Register) {
		for i := range step {
			position := t.GP64()
			t.TZCNTQ(bits, position)
			t.BLSRQ(bits, bits)
			t.ADDL(first, position.As32())
			t.MOVL(position.As32(), operand.Mem{Base: at, Disp: 4 * i})
		}
	}
	return func(reg.Register) {}, some, func() { t.ADDL(operand.U8(64), first) }, 10
}

func (t *target) positionsByCompressing(first reg.Register) (begin func(bits reg.Register), some func(bits, at reg.Register), advance func(), step int) {
	indices, packed := t.load(t.table("indices", 8, func(i int) uint64 { return 0x0706050403020100 + uint64(i)*0x0808080808080808 })), t.vector()
	offset, wordLength := t.apply(t.VPBROADCASTD, first), t.load(t.word(64<<32|64))
	begin = func(bits reg.Register) {
		k := t.K()
		t.KMOVQ(bits, k)
		t.move(indices, packed) // Merging, since the zeroing form waits for its destination on some processors.
		t.VPCOMPRESSB(indices, k, packed)
	}
	some = func(_, at reg.Register) {
		t.move(t.apply(t.VPADDD, t.apply(t.VPMOVZXBD, packed.AsX()), offset), operand.Mem{Base: at})
		t.VALIGND(operand.U8(4), packed, packed, packed)
	}
	return begin, some, func() { t.VPADDD(wordLength, offset, offset) }, 16
}
