// Package kernel holds the inner loops of the numeric methods, in vector assembly where the
// processor allows and otherwise in Go. At one [Level], a result depends on the arguments
// alone; between levels it may differ by rounding. Arguments of the wrong shape panic.
//
// To add a kernel, write NAME.go with the checks, the portable version and its variants,
// and gen/NAME.go with the assembly; rows.go and gen/rows.go are a short pair to follow.
// A version for arm64 is optional, and goes in gen/neon/NAME.go.
package kernel

import (
	"os"
	"slices"
)

//go:generate go run -C gen .
//go:generate go run -C gen ./neon

// An InstructionSet is a level of kernels.
type InstructionSet int

// The levels. Within an architecture, a later one is faster.
const (
	Portable InstructionSet = iota
	NEON
	AVX2
	AVX512
	instructionSets
)

// Variable names the environment variable that lowers the level to the one it spells.
const Variable = "QUARRY_KERNEL"

func (s InstructionSet) String() string { return [...]string{"portable", "neon", "avx2", "avx512"}[s] }

var level = chosenLevel(Levels(), os.Getenv(Variable))

func chosenLevel(levels []InstructionSet, wanted string) InstructionSet {
	if i := slices.IndexFunc(levels, func(s InstructionSet) bool { return s.String() == wanted }); i >= 0 {
		return levels[i]
	}
	return levels[len(levels)-1]
}

// Level returns the level in use: the one that [Variable] names if the processor has it, or else its best.
func Level() InstructionSet { return level }

// Levels returns the levels that the processor has, from the lowest.
func Levels() []InstructionSet { return append([]InstructionSet{Portable}, vectorLevels()...) }

// EachLevel calls f with each of [Levels] in use. It is for tests, and nothing else may be running kernels.
func EachLevel(f func()) {
	defer func(before InstructionSet) { level = before }(level)
	for _, level = range Levels() {
		f()
	}
}

// Float is the element type of a kernel.
type Float interface{ float32 | float64 }

// variants holds a kernel's best version for each level.
type variants[F any] [instructionSets]F

func portable[F any](f F) *variants[F] {
	v := new(variants[F])
	v.add(Portable, f)
	return v
}

// add makes f the version for a level and those above, so lower levels are added first.
func (v *variants[F]) add(from InstructionSet, f F) {
	for s := from; s < instructionSets; s++ {
		v[s] = f
	}
}

func (v *variants[F]) get() F { return v[level] }

// typed returns the version in use of whichever kernel has the type F.
func typed[F, F64, F32 any](for64 *variants[F64], for32 *variants[F32]) F {
	if v, ok := any(for64).(*variants[F]); ok {
		return v.get()
	}
	return any(for32).(*variants[F]).get()
}

func require(shapesAgree bool) {
	if !shapesAgree {
		panic("kernel: the shapes of the arguments do not agree")
	}
}
