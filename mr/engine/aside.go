package engine

// SetAside lowers the limit, and returns to the system the idle memory that is now past it.
// Blocks stay where they are. A negative number gives the bytes back.
func (s *Store) SetAside(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replaceSpare(nil)
	for s.room -= bytes; s.room < 0 && len(s.idle) > 0; {
		s.unmap(s.popIdle())
	}
}
