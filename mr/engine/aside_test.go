package engine

import "testing"

func TestMemorySetAsideIsNotUsed(t *testing.T) {
	s := NewStore(2*slabSize, t.TempDir())
	defer s.Close()
	s.release(s.acquire(slabSize))
	if s.SetAside(2 * slabSize); s.acquire(slabSize) != nil {
		t.Error("an idle slab outlived the limit")
	}
	s.SetAside(-slabSize)
	slab := s.acquire(slabSize)
	if slab == nil {
		t.Error("the memory was not given back")
	}
	s.release(slab)
}
