package words

import (
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
	"github.com/quarry/quarry/internal/threshold"
)

// Saved models depend on this list, so a change to it needs a new option.
// It includes what is left of contractions once the apostrophe has ended a word.
const stopList = `a an the this that these those each every either neither some any all both few more most other such
	i me my mine myself we us our ours ourselves you your yours yourself yourselves
	he him his himself she her hers herself it its itself they them their theirs themselves
	who whom whose which what when where why how there here
	am is are was were be been being have has had having do does did doing
	will would shall should can could may might must
	and but or nor so yet if then else than because as while until although though whether
	of at by for with without about against between among into onto through during before after
	above below to from up down in out on off over under upon
	no not only own same too very just also again once now
	s t d m ll re ve don doesn didn isn aren wasn weren hasn haven hadn wouldn shouldn couldn`

var stopWords = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(stopList) {
		set[word] = true
	}
	return set
})

// IsStopWord reports whether Options.StopWords leaves out a word, given in lower case.
func IsStopWord(word string) bool { return len(word) <= len("yourselves") && stopWords()[word] }

// cachedWords bounds the memory of a splitter.
var cachedWords = threshold.Size{Normal: 1 << 18, Tiny: 8}

// An englishFilter leaves out stop words and stems the rest. It caches the result for each distinct word.
type englishFilter struct {
	options  Options
	known    intern.Table
	filtered []string // empty for a stop word
	ids      []uint32
}

// apply changes words in place, and returns those that are left.
func (r *englishFilter) apply(words []string, options Options) []string {
	if r.known.Len() >= cachedWords.Get() || r.options != options {
		r.known.Reset()
		r.filtered, r.options = r.filtered[:0], options
	}
	r.ids = codec.Resized(r.ids, len(words))
	r.known.Add(r.ids, words)
	for id := len(r.filtered); id < r.known.Len(); id++ {
		r.filtered = append(r.filtered, r.filterWord(strings.Clone(r.known.Key(uint32(id)))))
	}
	left := 0
	for _, id := range r.ids {
		words[left] = r.filtered[id]
		left += min(len(words[left]), 1)
	}
	return words[:left]
}

// longestStemmed is far past any English word. The stemmer's time can grow with the square of the length.
const longestStemmed = 256

func (r *englishFilter) filterWord(word string) string {
	switch {
	case r.options.StopWords && IsStopWord(strings.ToLower(word)):
		return ""
	case !r.options.Stem || len(word) > longestStemmed:
		return word
	}
	stemmer := snowballstem.NewEnv(word)
	english.Stem(stemmer)
	return stemmer.Current()
}
