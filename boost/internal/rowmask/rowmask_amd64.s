#include "go_asm.h"
#include "textflag.h"

// CONSTANTS fills Y12 with 15 and Y13 with the powers of two.
#define CONSTANTS \
	MOVQ         $0x0f0f0f0f0f0f0f0f, AX \
	VMOVQ        AX, X12                 \
	VPBROADCASTQ X12, Y12                \
	MOVQ         $0x8040201008040201, AX \
	VMOVQ        AX, X13                 \
	VPBROADCASTQ X13, Y13

// MEMBERS sets Y2 to −1 for each of 32 bytes b for which set[b>>3] has the bit b&7. Y10 and Y11 hold the set's halves.
#define MEMBERS(bytes) \
	VMOVDQU   bytes, Y0       \
	VPSRLW    $3, Y0, Y1      \
	VPAND     Y12, Y1, Y1     \
	VPSHUFB   Y1, Y10, Y2     \
	VPSHUFB   Y1, Y11, Y3     \
	VPBLENDVB Y0, Y3, Y2, Y2  \
	VPAND     Y12, Y0, Y0     \
	VPSHUFB   Y0, Y13, Y0     \
	VPAND     Y0, Y2, Y2      \
	VPCMPEQB  Y0, Y2, Y2

// func divideAVX2(in, out, parent []uint64, column []uint8, set *Set)
TEXT ·divideAVX2(SB), NOSPLIT, $0-104
	MOVQ           in_base+0(FP), R8
	MOVQ           out_base+24(FP), R9
	MOVQ           parent_base+48(FP), R10
	MOVQ           parent_len+56(FP), CX
	MOVQ           column_base+72(FP), SI
	MOVQ           set+96(FP), AX
	VBROADCASTI128 (AX), Y10
	VBROADCASTI128 16(AX), Y11
	CONSTANTS
	XORQ           DI, DI
	JMP            test

word:
	MEMBERS(0(SI))
	VPMOVMSKB Y2, AX
	MEMBERS(32(SI))
	VPMOVMSKB Y2, BX

	SHLQ $32, BX
	ORQ  BX, AX
	MOVQ (R10)(DI*8), DX
	ANDQ DX, AX
	XORQ AX, DX
	MOVQ AX, (R8)(DI*8)
	MOVQ DX, (R9)(DI*8)
	ADDQ $64, SI
	INCQ DI

test:
	CMPQ DI, CX
	JLT  word
	VZEROUPPER
	RET

#define LOWEST(offset) \
	TZCNTQ AX, DX         \
	ADDL   BX, DX         \
	MOVW   DX, offset(R9) \
	BLSRQ  AX, AX

// Four rows are written whether or not the word has so many, which spares most mispredicted branches.
// func listBMI(rows []uint16, mask []uint64) int
TEXT ·listBMI(SB), NOSPLIT, $0-56
	MOVQ rows_base+0(FP), DI
	MOVQ mask_base+24(FP), SI
	MOVQ mask_len+32(FP), CX
	SHLQ $6, CX
	XORQ BX, BX
	JMP  test

word:
	MOVQ    (SI), AX
	MOVQ    DI, R9
	POPCNTQ AX, R8
	LEAQ    (DI)(R8*2), DI

four:
	LOWEST(0)
	LOWEST(2)
	LOWEST(4)
	LOWEST(6)
	LEAQ 8(R9), R9
	JNE  four
	ADDQ $8, SI
	ADDQ $64, BX

test:
	CMPQ BX, CX
	JLT  word
	SUBQ rows_base+0(FP), DI
	SHRQ $1, DI
	MOVQ DI, ret+48(FP)
	RET

// func walkAVX2(nodes []uint8, splits []Split, columns []uint8)
TEXT ·walkAVX2(SB), NOSPLIT, $0-72
	MOVQ  nodes_base+0(FP), DI
	MOVQ  nodes_len+8(FP), CX
	MOVQ  splits_base+24(FP), R8
	MOVQ  splits_len+32(FP), R9
	MOVQ  columns_base+48(FP), SI
	IMULQ $Split__size, R9
	ADDQ  R8, R9
	LEAQ  (DI)(CX*1), R10
	CONSTANTS
	JMP   moreRows

rows:
	VPXOR Y4, Y4, Y4
	MOVQ  R8, BX
	JMP   moreSplits

split:
	VBROADCASTI128 Split_Set(BX), Y10
	VBROADCASTI128 (Split_Set+16)(BX), Y11
	MOVL           Split_Column(BX), AX
	IMULQ          CX, AX
	MEMBERS((SI)(AX*1))
	VPBROADCASTB   Split_Right(BX), Y5
	VPBROADCASTB   Split_Node(BX), Y6
	VPADDB         Y2, Y5, Y5
	VPCMPEQB       Y4, Y6, Y6
	VPBLENDVB      Y6, Y5, Y4, Y4
	ADDQ           $Split__size, BX

moreSplits:
	CMPQ    BX, R9
	JCS     split
	VMOVDQU Y4, (DI)
	ADDQ    $32, DI
	ADDQ    $32, SI

moreRows:
	CMPQ DI, R10
	JCS  rows
	VZEROUPPER
	RET
