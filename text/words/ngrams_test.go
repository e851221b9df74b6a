package words_test

import (
	"slices"
	"testing"

	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/text/words"
)

func TestNGramsSpanALongDocumentAndNoMore(t *testing.T) {
	threshold.Shrink(t)
	s := words.Splitter{Options: words.Options{NGrams: 3}}
	got := []string{"earlier"}
	for piece := range s.Pieces("Weathered limestone, freshly cut") {
		got = s.Append(got, piece)
	}
	want := []string{
		"earlier", "weathered", "limestone", "freshly", "cut",
		"weathered limestone", "weathered limestone freshly", "limestone freshly", "limestone freshly cut", "freshly cut",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
