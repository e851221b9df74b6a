package engine

import "testing"

func TestALargeRegionIsUsedAgainAndGivesWay(t *testing.T) {
	const limit, large = 3 * slabSize, 2*slabSize + 1
	s := NewStore(limit, t.TempDir())
	defer s.Close()
	first := s.acquire(large)
	first[0] = 7
	s.release(first)
	again := s.acquire(large)
	if again[0] != 7 {
		t.Error("the region was mapped anew")
	}
	s.release(again)
	if s.Available() != limit {
		t.Errorf("%d bytes are available, want %d", s.Available(), limit)
	}
	whole := s.acquire(limit)
	if whole == nil || s.Available() != 0 {
		t.Error("the spare region did not give way")
	}
	s.release(whole)
}

func TestReservedMemoryIsNotUsed(t *testing.T) {
	s := NewStore(2*slabSize, t.TempDir())
	defer s.Close()
	s.release(s.acquire(slabSize))
	s.Reserve(2 * slabSize)
	if s.acquire(slabSize) != nil {
		t.Error("an idle slab outlived the limit")
	}
	s.Reserve(-slabSize)
	slab := s.acquire(slabSize)
	if slab == nil {
		t.Error("the memory was not given back")
	}
	s.release(slab)
}
