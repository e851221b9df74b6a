//go:build !amd64

package kernel

func vectorLevels() []InstructionSet { return nil }
