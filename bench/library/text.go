package main

import (
	"fmt"
	"os"

	"github.com/quarry/quarry/classify"
	"github.com/quarry/quarry/learn"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/stream"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/text"
	"github.com/quarry/quarry/text/words"
	"github.com/quarry/quarry/topic"
)

func wordCount(t trial) string {
	return t.commonest(must(text.WordCount(t.ctx, t.documents(), words.Options{})))
}

func urls(t trial) string { return t.commonest(must(text.CountRequests(t.ctx, t.chunks(), text.URL))) }

func (t trial) commonest(counts *text.Counts) string {
	return fmt.Sprintf("%d distinct, led by %v", counts.Distinct, must(counts.Top(shown).Collect(t.ctx))[0])
}

func grep(t trial) string {
	lines := 0
	check(text.EachMatch(t.ctx, must(text.Grep(t.chunks(), "granite", text.GrepOptions{})), func(m *text.Matches) error {
		lines += m.Count
		return nil
	}))
	return fmt.Sprintf("%d lines", lines)
}

func streamWords(t trial) string {
	counted := must(stream.Run(t.ctx, t.openText(), stream.Options{
		Mapper:  `awk '{ for (i = 1; i <= NF; i++) print tolower($i) }'`,
		Reducer: "uniq -c",
	}))
	return fmt.Sprintf("%d distinct words", counted.Lines.Len())
}

func index(t trial) string {
	built := must(text.BuildIndex(t.ctx, must(t.openText().Documents(t.ctx, table.DocumentOptions{})), words.Options{}))
	out := must(os.Create(t.files[1]))
	defer out.Close()
	check(built.Save(t.ctx, out, text.SaveOptions{}))
	return fmt.Sprintf("%d terms, %d postings", built.Terms, built.Postings)
}

func search(t trial) string {
	file := must(model.Open(t.files[0]))
	defer file.Close()
	saved := must(text.OpenIndex(file))
	found := must(saved.Search(t.ctx, must(text.ParseQuery("granite marble", saved.Options)), shown))
	return fmt.Sprintf("%d matches, %d snippets", found.Matches, len(must(found.Snippets(found.Hits))))
}

func topics(t trial) string {
	found := must(topic.Fit(t.ctx, t.documents(), topic.Options{K: 20, KeepAllWords: true, Seed: seed}))
	return fmt.Sprintf("perplexity %.6g", found.Perplexity)
}

func bayes(t trial) string {
	in := t.open(0, table.Options{Header: table.NoHeader})
	data := must(in.Read(t.ctx, table.Request{Labels: []int{0}, Text: []int{1}, Unnumbered: true}))
	m := must(classify.NaiveBayes(t.ctx, learn.Examples{Data: data, Label: "c1", Document: "c2"}, classify.BayesOptions{}))
	return fmt.Sprintf("%d classes, %d terms", len(m.Telling(shown)), len(m.Encoder.Vocabulary))
}
