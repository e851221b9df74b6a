package number

import "github.com/quarry/quarry/internal/kernel"

func parsersAt(level kernel.InstructionSet) (short, long cellParser) {
	switch level {
	case kernel.AVX512:
		return parseShortAVX512, parseLongAVX512
	case kernel.AVX2:
		return parseShortAVX2, parseLongAVX2
	default:
		return nil, nil
	}
}
