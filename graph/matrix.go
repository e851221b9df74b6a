package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

// A Matrix is a table that has a cell for each pair, where a list of edges has a row for each.
type Matrix struct {
	// Labels is the column that names the rows, or -1 if there is none.
	Labels  int
	Columns []int
	// Adjacency is set if the rows and the columns are the same nodes. Otherwise it is a cross table.
	Adjacency bool
	// Weighted is set if some cell is a number other than 0 and 1, and Marked if some is empty or no number.
	Weighted, Marked bool
	// respelt is set if the header and the labels agree only by [nameKey].
	respelt bool
}

// cellWeight reads a number, or a mark such as X as 1. What is missing is 0.
func cellWeight(cell string) (weight float64, isNumber, ok bool) {
	if x, status := (number.Style{Comma: strings.Contains(cell, ",")}).Parse(view.Bytes(cell)); status == number.Valid {
		return x, true, true
	}
	present, ok := number.ParseMark(cell)
	if present {
		weight = 1
	}
	return weight, false, ok
}

// ErrUnlabelledMatrix is returned for a table of 0 and 1 that is not square and has no names for its rows.
var ErrUnlabelledMatrix = errors.New("it is a matrix of 0 and 1 with no names for its rows, not a list of edges")

// FindMatrix returns the matrix that the chosen columns hold, or nil if they may be a list of edges. A matrix has only
// numbers or marks, beside any column of distinct labels. It is square, or else many of its cells are 0 or empty.
func FindMatrix(all []table.InputColumn, chosen []int) (*Matrix, error) {
	if len(chosen) < 2 || !all[0].RowNames && len(chosen) < 3 {
		return nil, nil
	}
	m := withLabels(all, chosen)
	if _, _, named := namedEnds(all, chosen); named && !m.Adjacency {
		return nil, nil
	}
	cells, ok := m.countCells(all)
	rows, width := len(all[m.Columns[0]].Sample), len(m.Columns)
	switch {
	case !ok && (!m.Adjacency || all[0].Numeric && !all[1].Numeric):
	case m.Adjacency: // Reading reports any cell that is no number.
		if width > 2 || !m.Weighted || !all[0].Numeric { // Otherwise it is pandas' index, over two edges.
			return m, nil
		}
	case m.Labels == 0:
		isList := all[1].Name == "c2" && m.Marked || all[0].Numeric && (m.Weighted || width < 3 && !m.Marked)
		if !isList && cells.empty > 0 && (!m.Weighted || cells.emptyInFirst > 0 && 4*cells.empty >= cells.all) {
			return m, nil
		}
	case width < 3 || m.Marked && cells.empty == 0:
	case (rows == width || rows >= manyRows && width > rows) && (!m.Weighted || cells.diagonal == 0 && width > 3):
		m.Adjacency = true
		return m, nil
	case !m.Weighted && rows > 3:
		return nil, ErrUnlabelledMatrix
	}
	return nil, nil
}

// withLabels takes the first column for the rows' labels, if it repeats the header or is distinct names.
func withLabels(all []table.InputColumn, chosen []int) *Matrix {
	columns := slices.DeleteFunc(slices.Clone(chosen), func(column int) bool { return column == 0 })
	var names []string
	for _, column := range columns {
		names = append(names, all[column].Name)
	}
	labels := all[0].Sample
	if !all[0].RowNames && len(labels) > len(names) && all[0].Numeric {
		return &Matrix{Labels: -1, Columns: chosen}
	}
	sorted := slices.Sorted(slices.Values(labels))
	square := areSameNodes(labels, names)
	if !square && !all[0].Numeric {
		keys := keysOf(names)
		distinct := len(slices.Compact(slices.Sorted(slices.Values(keys)))) == len(keys)
		if distinct && areSameNodes(keysOf(labels), keys) {
			return &Matrix{Labels: 0, Columns: columns, Adjacency: true, respelt: true}
		}
	}
	if square || (all[0].RowNames || !all[0].Numeric) && len(slices.Compact(sorted)) == len(labels) {
		return &Matrix{Labels: 0, Columns: columns, Adjacency: square}
	}
	return &Matrix{Labels: -1, Columns: chosen}
}

// areSameNodes allows for labels that are only those of the first rows.
func areSameNodes(labels, names []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(labels)), slices.Sorted(slices.Values(names))) || len(labels) > 2 && isPrefix(labels, names)
}

// nameKey keeps what survives the tidying of a header, which makes ann_lee or Ann.Lee of Ann Lee.
func nameKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsPunct(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func keysOf(names []string) (keys []string) {
	for _, name := range names {
		keys = append(keys, nameKey(name))
	}
	return keys
}

// byKey indexes names by [nameKey].
func byKey(names []string) map[string]string {
	indexed := map[string]string{}
	for _, name := range names {
		indexed[nameKey(name)] = name
	}
	return indexed
}

// cellCounts are of a matrix's first rows. The diagonal's cells are counted if they are not empty.
type cellCounts struct{ all, empty, emptyInFirst, diagonal int }

// countCells also sets Weighted and Marked. It reports whether the cells are numbers, or one kind of mark.
func (m *Matrix) countCells(all []table.InputColumn) (n cellCounts, ok bool) {
	mark := ""
	for k, column := range m.Columns {
		for row, cell := range all[column].Sample {
			weight, isNumber, ok := cellWeight(cell)
			if weight != 0 && !isNumber && mark == "" {
				mark = cell
			}
			if !ok || weight != 0 && !isNumber && !strings.EqualFold(cell, mark) {
				return n, false
			}
			m.Weighted = m.Weighted || weight != 0 && weight != 1
			m.Marked = m.Marked || !isNumber
			n.all++
			switch {
			case weight == 0 && k == 0:
				n.emptyInFirst++
				n.empty++
			case weight == 0:
				n.empty++
			case row == k:
				n.diagonal++
			}
		}
	}
	return n, true
}

func isPrefix(start, whole []string) bool {
	return len(start) <= len(whole) && slices.Equal(start, whole[:len(start)])
}

// Edges returns an edge from each row to each column in which it has a mark or a number other than 0.
// Rows without labels are named as the columns are, or by their numbers if there is no header.
func (m *Matrix) Edges(ctx context.Context, in *table.Input, weighted bool) (table.Data, error) {
	p := matrixParams{Names: m.names(in), Labelled: m.Labels >= 0, Weighted: weighted}
	if m.respelt {
		p.Spellings = byKey(p.Names)
	}
	request := table.Request{Text: m.Columns, KeepMissing: true}
	if p.Labelled {
		request.Text = append(slices.Clip(m.Columns), m.Labels)
	}
	cells, err := in.Read(ctx, request)
	if err != nil {
		return table.Data{}, err
	}
	edges := table.Data{Blocks: matrixJob.Apply(cells.Blocks, p), Text: []string{"row", "column"}}
	if weighted {
		edges.Numbers, edges.Width = []string{"weight"}, 1
	}
	return edges, nil
}

// Nodes returns the nodes of an adjacency matrix, which include those that have no edge.
func (m *Matrix) Nodes(session *mr.Session, in *table.Input) table.Data {
	names := m.names(in)
	return table.Data{Blocks: mr.FromSlice(session, []table.Block{{Len: len(names), Text: [][]string{names}}}).Dataset, Text: []string{"node"}}
}

func (m *Matrix) names(in *table.Input) (names []string) {
	var labels map[string]string
	if m.respelt {
		labels = byKey(in.Columns()[m.Labels].Sample)
	}
	for _, column := range m.Columns {
		name := in.Columns()[column].Name
		if position := strconv.Itoa(column + 1); m.Labels < 0 && name == "c"+position {
			name = position
		}
		names = append(names, cmp.Or(labels[nameKey(name)], name))
	}
	return names
}

type matrixParams struct {
	Names              []string
	Labelled, Weighted bool
	Spellings          map[string]string // of Names by [nameKey], if labels may differ from them
}

var matrixJob = mr.Define("graph.matrix", func(p matrixParams, rows mr.Flow[table.Block]) mr.Flow[table.Block] {
	return mr.MapPartitions(rows, func(_ *mr.Task, in mr.In[table.Block], out *mr.Out[table.Block]) error {
		var list edgeList
		for b := range in.Records() {
			list.reset(b.First)
			for i := range b.Len {
				if err := p.addRow(&list, &b, i); err != nil {
					return err
				}
			}
			list.emit(out)
		}
		return nil
	})
})

func (p *matrixParams) addRow(list *edgeList, b *table.Block, i int) error {
	row, label := b.Row(i), ""
	if p.Labelled {
		label = b.Text[len(p.Names)][i]
	} else if row <= int64(len(p.Names)) {
		label = p.Names[row-1]
	}
	if len(p.Spellings) > 0 {
		label = cmp.Or(p.Spellings[nameKey(label)], label)
	}
	if label == "" {
		return fmt.Errorf("row %d of the matrix has no name", row)
	}
	for column, name := range p.Names {
		cell := b.Text[column][i]
		if cell == "0" || cell == "" {
			continue
		}
		switch weight, _, ok := cellWeight(cell); {
		case !ok:
			return fmt.Errorf("row %d, column %s: %.40q is neither a number nor a mark such as X, as the cells of a matrix are", row, name, cell)
		case weight != 0 && p.Weighted:
			list.add(row, label, name, weight)
		case weight != 0:
			list.add(row, label, name)
		}
	}
	return nil
}
