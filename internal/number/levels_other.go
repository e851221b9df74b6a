//go:build !amd64

package number

import "github.com/quarry/quarry/internal/kernel"

func parserAt(kernel.InstructionSet) cellParser { return nil }
