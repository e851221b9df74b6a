package cli

import (
	"context"
	"fmt"

	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/topic"
)

func init() {
	register(command{
		name:    "topics",
		group:   structure,
		meaning: "Find the topics of documents, or the tastes of users",
		about: `LDA or PLSI by EM. The result has topic (from 1), weight (its share of the words) and words,
likeliest first. quarry predict gives each document's mixture, as component1 and so on.

English stop words, words that are spread evenly over most documents, and words of a single document are
left out, unless too little would remain. With --pairs, each user is a document and each item a word.`,
		memory: "a few copies of k × vocabulary numbers. The documents are cached, and spill.",
		examples: []string{
			"quarry topics examples/notes.txt -k 3 --iterations 8 --model topics.model",
			"quarry predict examples/notes.txt --model topics.model --top 5",
		},
		define: defineTopics,
	})
}

// savedTopics also remembers what a document was.
type savedTopics struct {
	topic.Model
	Table   bool `json:"table"`
	PerFile bool `json:"per_file"`
}

var topicsModel = registerModel("topics", predictTopics)

func defineTopics(r *run) func(context.Context) error {
	options := topic.Options{
		K: topic.DefaultK, Method: topic.LDA, Alpha: topic.DefaultAlpha, Beta: topic.DefaultBeta,
		Iterations: topic.DefaultIterations, Tolerance: topic.DefaultTolerance, MaxWords: topic.DefaultMaxWords,
	}
	f, shown := r.flags, 10
	intFlag(f, &options.K, "k", 1, "find `N` topics")
	choiceFlag(f, &options.Method, "method", "the `MODEL`", topic.LDA, topic.PLSI)
	floatFlag(f, &options.Alpha, "alpha", positive, "lda: add `A` to each topic's count in a document")
	floatFlag(f, &options.Beta, "beta", positive, "lda: add `B` to each word's count in a topic")
	intFlag(f, &shown, "words", 1, "list `N` words for each topic")
	f.BoolVar(&options.Pairs, "pairs", false, "read a table of users and items: its first two columns, or --columns")
	documents := r.documentFlags()
	f.BoolVar(&options.KeepAllWords, "keep-all-words", false, "do not leave out common and rare words")
	intFlag(f, &options.MinDocuments, "min-documents", 1, "leave out words that are in fewer than `N` documents")
	floatFlag(f, &options.MaxShare, "max-share", share, "leave out words that are in over the share `S` of the documents")
	intFlag(f, &options.MaxWords, "max-words", 1, "keep at most the `N` commonest words")
	intFlag(f, &options.Restarts, "restarts", 1, "keep the best of `N` starts (default: up to 8, by the input's size)")
	r.loopFlags(&options.Iterations, &options.Tolerance, "a pass's gain in log probability for each word")
	keep := r.modelFlags()
	r.seedFlag(&options.Seed)
	return func(ctx context.Context) error {
		if options.Method == topic.PLSI && (r.given("alpha") || r.given("beta")) {
			return usagef("--alpha and --beta are the priors of lda; plsi has none")
		}
		options.Words, documents.unnumbered = *documents.words, true
		data, err := r.readTopicInput(ctx, documents, options.Pairs)
		if err != nil {
			return err
		}
		found, err := topic.Fit(ctx, data, options)
		if err != nil {
			return err
		}
		r.sayTopics(found)
		if r.reportFile.wanted() {
			drawTopics(&r.page, found)
		}
		saved := savedTopics{found.Model, options.Pairs || *documents.text != "", documents.perFile}
		if err := topicsModel.keep(ctx, r, keep, &saved); err != nil {
			return err
		}
		fields := []table.Field{{Name: "topic", Kind: table.Int}, {Name: "weight", Kind: table.Float}, {Name: "words", Kind: table.TextList}}
		return r.emit(ctx, table.NewResult(r.session, fields, options.K, func(i int, row *table.Row) {
			likeliest, _ := found.Likeliest(i, shown)
			row.Int(int64(i + 1)).Float(found.Weights[i]).List(likeliest)
		}))
	}
}

func (r *run) readTopicInput(ctx context.Context, documents *documentFlags, pairs bool) (table.Data, error) {
	if !pairs {
		return r.readDocuments(ctx, documents)
	}
	if err := r.exclusive("pairs", "text", "per-file"); err != nil {
		return table.Data{}, err
	}
	in, err := r.openTable(ctx)
	if err != nil {
		return table.Data{}, err
	}
	columns, err := r.chosenColumns(in)
	if err != nil {
		return table.Data{}, err
	}
	if len(columns) < 2 || len(columns) > 2 && r.columns != "" {
		return table.Data{}, usagef("--pairs needs two columns, users and items, not %s; name them with --columns", listed(columnNames(in, columns)))
	}
	r.say("Took %s as the users and items.", listed(columnNames(in, columns[:2])))
	return in.Read(ctx, table.Request{Text: columns[:2], Unnumbered: true})
}

func (r *run) sayTopics(found *topic.Result) {
	r.warn(found.Warnings...)
	record(r, "perplexity", found.Perplexity)
	record(r, "documents", found.Documents)
	record(r, "terms", len(found.Vocabulary))
	record(r, "objectives", found.Objectives)
	largest, _ := found.Likeliest(0, 4)
	r.find("Found %s; the largest has %.0f%% of the words, led by %s.", count(found.K(), "topic"), 100*found.Weights[0], listed(largest))
	r.say("Kept %s in %s, and left out %d common and %d rare ones.",
		count(len(found.Vocabulary), "distinct word"), count(found.Documents, "document"), found.Common, found.Rare)
	r.say("The perplexity is %.5g for each word, from the best of %s.", found.Perplexity, count(found.Starts, "start"))
	r.sayWhyStopped(len(found.Objectives), found.Converged)
}

func drawTopics(page *report.Page, found *topic.Result) {
	for i, weight := range found.Weights[:min(found.K(), 24)] {
		likeliest, probabilities := found.Likeliest(i, 8)
		page.Add(fmt.Sprintf("Topic %d: %.1f%% of the words", i+1, 100*weight), "", report.Bars{Labels: likeliest, Values: probabilities, Percent: true})
	}
	page.Add("The fit, pass by pass", "It includes the priors, and can only rise.", report.Curve("pass", "log probability for each word", found.Objectives))
}

func predictTopics(ctx context.Context, r *run, m *savedTopics) (table.Result, error) {
	data, err := m.read(ctx, r)
	if err != nil {
		return table.Result{}, err
	}
	if r.command.name == "predict" && (!r.quiet || r.summaryFile.wanted()) {
		score, err := m.Score(ctx, data)
		if err != nil {
			return table.Result{}, err
		}
		record(r, "unseen_values", score.Unknown)
		if score.Known == 0 {
			r.warn("the input has no word that the model knows, so every mixture is even")
		} else {
			record(r, "perplexity", score.Perplexity)
			r.say("The perplexity is %.5g; of %s, %s not in the model.", score.Perplexity, count(score.Known+score.Unknown, "word"), countAre(score.Unknown))
		}
	}
	return m.Predict(data)
}

// read reads documents as the model's were read.
func (m *savedTopics) read(ctx context.Context, r *run) (table.Data, error) {
	if !m.Table {
		in, err := r.openText(ctx)
		if err != nil {
			return table.Data{}, err
		}
		data, err := in.Documents(ctx, table.DocumentOptions{PerFile: m.PerFile})
		data.Original = []table.Field{{Name: "document", Kind: table.Int}, {Name: "text", Kind: table.Text}}
		if m.PerFile {
			data.Original = data.Original[:1]
		}
		data.Blocks = showDocuments.Apply(data.Blocks, len(data.Original))
		return data, err
	}
	in, err := r.openTable(ctx, m.Columns...)
	if err != nil {
		return table.Data{}, err
	}
	columns, err := in.Match(m.Columns)
	if err != nil {
		return table.Data{}, err
	}
	return in.Read(ctx, table.Request{Text: columns, KeepMissing: !m.Pairs, Original: !m.Pairs, Unnumbered: true})
}

// showDocuments gives plain text the columns that a result repeats: the number and the text.
var showDocuments = mr.Define("topics.documents", func(columns int, blocks mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.Map(blocks, func(b table.Block) table.Block {
		numbers := make([]int64, b.Len)
		for i := range numbers {
			numbers[i] = b.Row(i)
		}
		b.Original = []table.Column{{Ints: numbers}, {Text: b.Text[0]}}[:columns]
		return b
	})
})
