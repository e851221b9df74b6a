package scan

import (
	"golang.org/x/sys/cpu"

	"github.com/quarry/quarry/internal/kernel"
)

func kernelsAt(level kernel.InstructionSet) kernels {
	switch {
	case level == kernel.AVX512 && cpu.X86.HasAVX512VBMI2:
		return kernels{classifyAVX512, resolveQuotesAVX512, findCellsAVX512, positionsAVX512}
	case level == kernel.AVX512:
		return kernels{classifyAVX512, resolveQuotesPortable, findCellsPortable, positionsAVX2}
	case level == kernel.AVX2:
		return kernels{classifyAVX2, resolveQuotesPortable, findCellsPortable, positionsAVX2}
	}
	return portable
}
