//go:build !amd64

package scan

import "github.com/quarry/quarry/internal/kernel"

func kernelsAt(kernel.InstructionSet) kernels { return portable }
