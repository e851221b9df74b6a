package kernel

import "golang.org/x/sys/cpu"

var hasVNNI = cpu.X86.HasAVX512VNNI

func vectorLevels() []InstructionSet {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2:
		return nil
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512BW || !x.HasAVX512VL:
		return []InstructionSet{AVX2}
	}
	return []InstructionSet{AVX2, AVX512}
}
