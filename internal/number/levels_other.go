//go:build !amd64

package number

import "github.com/quarry/quarry/internal/kernel"

func parsersAt(kernel.InstructionSet) (short, long cellParser) { return nil, nil }
