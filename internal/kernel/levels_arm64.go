package kernel

// Go requires NEON of every arm64 processor.
func vectorLevels() []InstructionSet { return []InstructionSet{NEON} }
