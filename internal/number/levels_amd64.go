package number

import "github.com/quarry/quarry/internal/kernel"

func parserAt(level kernel.InstructionSet) cellParser {
	switch level {
	case kernel.AVX512:
		return parseAVX512
	case kernel.AVX2:
		return parseAVX2
	default:
		return nil
	}
}
