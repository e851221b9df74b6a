//go:build !amd64 && !arm64

package kernel

func vectorLevels() []InstructionSet { return nil }
