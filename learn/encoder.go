package learn

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/quarry/quarry/internal/moments"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
	"github.com/quarry/quarry/text/words"
)

// An Encoder turns rows into features: first the numbers, then the indicators, then the words.
// It is saved with a model, so that every table is read as the training table was.
type Encoder struct {
	Label   string `json:"label"`
	Regress bool   `json:"regress,omitempty"`
	// Classes are in the order of table.CompareIDs.
	Classes []string `json:"classes,omitempty"`

	// Schema says how the columns were read from their files.
	Schema column.Schema `json:"schema,omitempty"`
	// Fills is set if rows with missing or unseen values get features all the same. Models of the first release lack it.
	Fills bool `json:"fills,omitempty"`

	Numbers []string `json:"numbers,omitempty"`
	// Means take the place of missing Numbers.
	Means model.Floats `json:"means,omitempty"`
	// Sparse is set when the numbers come from a sparse table. Columns lists those that
	// training met, and Filled is set if they are so few or so full that they are held densely.
	Sparse  bool            `json:"sparse,omitempty"`
	Columns []uint32        `json:"columns,omitempty"`
	Filled  bool            `json:"filled,omitempty"`
	Scaling moments.Scaling `json:"scaling,omitzero"`

	Categories []Category `json:"categories,omitempty"`

	Document   string        `json:"document,omitempty"`
	Words      words.Options `json:"words,omitzero"`
	Vocabulary []string      `json:"vocabulary,omitempty"`
	// IDF weighs each word, and a row's words then have unit length. Without it they are counts.
	IDF model.Floats `json:"idf,omitempty"`
}

// A Category is a text column whose values become indicators.
type Category struct {
	Name   string   `json:"name"`
	Levels []string `json:"levels"`
	// Reference is set when the first level has no indicator.
	Reference bool `json:"reference,omitempty"`
	// Shares holds each level's share of the training rows. They stand in for the indicators of an unseen value.
	Shares model.Floats `json:"shares,omitempty"`
	// OfNumber is set if the levels tell whether the number of this name is present or missing. Such categories come last.
	OfNumber bool `json:"of_number,omitempty"`
}

func (c *Category) indicated() []string {
	if c.Reference {
		return c.Levels[1:]
	}
	return c.Levels
}

// NumberWidth returns how many features are the table's own numbers.
func (e *Encoder) NumberWidth() int { return len(e.Numbers) + len(e.Columns) }

// DenseWidth returns how many features are in [Rows].Numbers.
func (e *Encoder) DenseWidth() int {
	if e.Sparse && !e.Filled {
		return 0
	}
	return e.NumberWidth()
}

// Width returns the number of features.
func (e *Encoder) Width() int {
	width := e.NumberWidth() + len(e.Vocabulary)
	for i := range e.Categories {
		width += len(e.Categories[i].indicated())
	}
	return width
}

// Terms names the features: a column, column=value, or a word.
func (e *Encoder) Terms() []string {
	terms := append(make([]string, 0, e.Width()), e.Numbers...)
	for _, column := range e.Columns {
		terms = append(terms, strconv.FormatUint(uint64(column), 10))
	}
	for _, category := range e.Categories {
		for _, level := range category.indicated() {
			terms = append(terms, category.Name+"="+level)
		}
	}
	return append(terms, e.Vocabulary...)
}

// textColumns names the text columns that a table needs, the label aside.
func (e *Encoder) textColumns() (names []string) {
	for _, category := range e.Categories[:e.textCategories()] {
		names = append(names, category.Name)
	}
	if e.Document != "" {
		names = append(names, e.Document)
	}
	return names
}

// textCategories counts the categories that are text columns.
func (e *Encoder) textCategories() int {
	if n := slices.IndexFunc(e.Categories, func(c Category) bool { return c.OfNumber }); n >= 0 {
		return n
	}
	return len(e.Categories)
}

func (e *Encoder) onlyNumbers() bool { return !e.Sparse && len(e.Categories) == 0 && e.Document == "" }

// Validate reports an encoder whose parts do not agree, as those of a file from elsewhere may not.
func (e *Encoder) Validate() error {
	switch {
	case e.Regress != (len(e.Classes) == 0) || !distinct(e.Classes):
		return errors.New("its classes do not suit its label")
	case e.Sparse && len(e.Numbers) > 0 || !e.Sparse && len(e.Columns) > 0:
		return errors.New("it has both dense and sparse columns")
	case !e.Scaling.Fits(e.NumberWidth()):
		return errors.New("its scaling does not fit its columns")
	case len(e.IDF) > 0 && len(e.IDF) != len(e.Vocabulary) || e.Document == "" && len(e.Vocabulary) > 0:
		return errors.New("its words do not fit their column and weights")
	case slices.ContainsFunc(e.Categories, func(c Category) bool { return len(c.Levels) == 0 }):
		return errors.New("a category has no values")
	case len(e.Means) > 0 && len(e.Means) != len(e.Numbers),
		slices.ContainsFunc(e.Categories, func(c Category) bool { return len(c.Shares) > 0 && len(c.Shares) != len(c.Levels) }),
		slices.ContainsFunc(e.Categories[e.textCategories():], func(c Category) bool { return len(c.Levels) != 2 || !slices.Contains(e.Numbers, c.Name) }):
		return errors.New("its values for missing cells do not fit its columns")
	}
	return nil
}

func distinct(names []string) bool { return indexOf(names).Len() == len(names) }

// Encode returns the features of a table, whose columns it finds by name. The label may be absent.
func (e *Encoder) Encode(data table.Data) mr.Dataset[Rows] {
	return encodeJob.Apply(data.Blocks, encodePlan{Encoder: *e, Names: columnNamesOf(data, "")})
}

// A columnNames is the names of a table's columns, in a form that can be sent to tasks.
type columnNames struct {
	Numbers, Text []string
	Sparse        bool
	Weight        string
}

func columnNamesOf(data table.Data, weight string) columnNames {
	return columnNames{data.Numbers, data.Text, data.Sparse, weight}
}

// absent is the position of a column that a table lacks.
const absent = -1

// A layout says where an encoder's columns are in a table's blocks.
type layout struct {
	// width is that of the block's numbers, and leading is set if the features are the first of them.
	width   int
	leading bool
	// numbers, value and weight are positions among the numbers; text and label are among the text.
	numbers, text        []int
	value, weight, label int
}

func (e *Encoder) locate(h columnNames) (l layout, err error) {
	if e.Sparse != h.Sparse {
		return l, errors.New("one of this table and the training table is sparse, and the other is not")
	}
	find := func(names []string, name, kind string) int {
		at := slices.Index(names, name)
		if at == absent && err == nil {
			err = fmt.Errorf("the table has no %s column %q", kind, name)
		}
		return at
	}
	l = layout{width: len(h.Numbers), leading: true, weight: absent,
		value: slices.Index(h.Numbers, e.Label), label: slices.Index(h.Text, e.Label)}
	for j, name := range e.Numbers {
		at := j
		if j >= len(h.Numbers) || h.Numbers[j] != name {
			at, l.leading = find(h.Numbers, name, "numeric"), false
		}
		l.numbers = append(l.numbers, at)
	}
	for _, name := range e.textColumns() {
		l.text = append(l.text, find(h.Text, name, "text"))
	}
	if h.Weight != "" {
		l.weight = find(h.Numbers, h.Weight, "numeric")
	}
	return l, err
}

// appendNumbers appends the numeric features of a block's row i.
func (l *layout) appendNumbers(to []float64, block *table.Block, i int) []float64 {
	row := block.Numbers[i*l.width:][:l.width]
	if l.leading {
		return append(to, row[:len(l.numbers)]...)
	}
	for _, at := range l.numbers {
		to = append(to, row[at])
	}
	return to
}

// allNumbers returns a block's numeric features: in the buffer, or where they are if there are no other numbers.
func (l *layout) allNumbers(buffer *[]float64, block *table.Block) []float64 {
	if l.leading && len(l.numbers) == l.width {
		return block.Numbers
	}
	numbers := (*buffer)[:0]
	for i := range block.Len {
		numbers = l.appendNumbers(numbers, block, i)
	}
	*buffer = numbers
	return numbers
}
