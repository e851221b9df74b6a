package engine

// A Reserver is an engine that shares the driver's process, and so its memory budget.
type Reserver interface {
	// Reserve takes bytes from the budget of the engine's store. A negative number gives them back.
	Reserve(bytes int64)
}

// Reserve leaves part of the budget to something large that the driver is about to hold,
// until release is called. It does nothing unless the engine is a [Reserver].
func Reserve(e Engine, bytes int64) (release func()) {
	shared, ok := e.(Reserver)
	if !ok {
		return func() {}
	}
	bytes *= 2 // Go's collector lets garbage grow as large as what is live.
	shared.Reserve(bytes)
	return func() { shared.Reserve(-bytes) }
}
