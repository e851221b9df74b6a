package words

import (
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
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

func (s *Splitter) isStopWord(word string) bool {
	if s.KeepCase {
		word = strings.ToLower(word)
	}
	return IsStopWord(word)
}

// rememberedStems bounds the memory of a splitter.
const rememberedStems = 1 << 17

func (s *Splitter) stem(word string) string {
	stem, known := s.stems[word]
	if known {
		return stem
	}
	if s.stems == nil || len(s.stems) == rememberedStems {
		s.stems = map[string]string{}
	}
	word = strings.Clone(word) // The table must not hold on to whole documents.
	stemmer := snowballstem.NewEnv(word)
	english.Stem(stemmer)
	s.stems[word] = stemmer.Current()
	return stemmer.Current()
}
