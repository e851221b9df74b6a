package mr

// SetAside leaves part of the budget to something large that the driver is about to hold,
// until giveBack is called. It matters only to an engine that shares the driver's process.
func (s *Session) SetAside(bytes int64) (giveBack func()) {
	shared, ok := s.engine.(interface{ SetAside(int64) })
	if !ok {
		return func() {}
	}
	bytes *= 2 // Go's collector lets garbage grow as large as what is live.
	shared.SetAside(bytes)
	return func() { shared.SetAside(-bytes) }
}
