package words

import (
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/quarry/quarry/internal/codec"
	"github.com/quarry/quarry/internal/intern"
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

// rememberedWords bounds the memory of a splitter.
const rememberedWords = 1 << 18

// A reducer leaves out stop words and stems the rest. It works each distinct word out once.
type reducer struct {
	options Options
	known   intern.Table
	reduced []string // empty for a stop word
	ids     []uint32
}

// reduce changes words in place, and returns those that are left.
func (r *reducer) reduce(words []string, options Options) []string {
	if r.known.Len() >= rememberedWords || r.options != options {
		r.known.Reset()
		r.reduced, r.options = r.reduced[:0], options
	}
	r.ids = codec.Resized(r.ids, len(words))
	r.known.Add(r.ids, words)
	for id := len(r.reduced); id < r.known.Len(); id++ {
		r.reduced = append(r.reduced, r.workOut(strings.Clone(r.known.Key(uint32(id)))))
	}
	left := 0
	for _, id := range r.ids {
		words[left] = r.reduced[id]
		left += min(len(words[left]), 1)
	}
	return words[:left]
}

func (r *reducer) workOut(word string) string {
	switch {
	case r.options.StopWords && IsStopWord(strings.ToLower(word)):
		return ""
	case !r.options.Stem:
		return word
	}
	stemmer := snowballstem.NewEnv(word)
	english.Stem(stemmer)
	return stemmer.Current()
}
