package recommend

import (
	"context"
	"errors"
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
	"github.com/quarry/quarry/table/column"
)

// A Model holds the items' vectors, and for ratings the users' too.
type Model struct {
	// Columns names the user, the item and any strength or rating.
	Columns  []string      `json:"columns"`
	Schema   column.Schema `json:"schema,omitempty"`
	Settings Settings      `json:"settings"`
	// Count is the length of each list.
	Count int `json:"count"`
	// Lowest and Highest bound the predicted ratings.
	Lowest  float64 `json:"lowest"`
	Highest float64 `json:"highest"`
	// Items and Users are in the order of table.CompareIDs.
	Items []string `json:"items"`
	Users []string `json:"users,omitempty"`
	// Popularity is the share of the users who have each item.
	Popularity []float64 `json:"popularity"`
	// PopularityWeight is β: an item's score is x·y + β·popularity.
	PopularityWeight float64 `json:"popularity_weight"`
	// The vectors lie end to end, each padded with zeros to a multiple of 8 values.
	ItemVectors []float64 `json:"item_vectors"`
	UserVectors []float64 `json:"user_vectors,omitempty"`
}

// Validate implements model.Validator.
func (m *Model) Validate() error {
	s := &m.Settings
	switch {
	case len(m.Columns) < 2 || len(m.Columns) > 3 || m.Count < 1:
		return errors.New("the model lacks its columns or its count")
	case s.Factors < 1 || s.Factors > MaxFactors || s.L2 < 0 || s.Confidence < 0 || s.Deviation <= 0 || !s.Ratings && s.Mean <= 0:
		return errors.New("the model's settings are out of range")
	case len(m.Items) == 0 || len(m.Popularity) != len(m.Items) ||
		len(m.ItemVectors) != len(m.Items)*s.width() || len(m.UserVectors) != len(m.Users)*s.width():
		return errors.New("the model's vectors do not match its users and items")
	case !slices.IsSortedFunc(m.Items, table.CompareIDs) || !slices.IsSortedFunc(m.Users, table.CompareIDs):
		return errors.New("the model's users or items are out of order")
	}
	return nil
}

// ReadRows implements model.Model.
func (m *Model) ReadRows(ctx context.Context, source model.Source) (table.Data, error) {
	names := m.Columns
	if m.Settings.Ratings {
		names = names[:2]
	}
	in, err := source.Table(ctx, names...)
	if err != nil {
		return table.Data{}, err
	}
	in.Adopt(m.Schema)
	columns, err := in.Match(names)
	if err != nil {
		return table.Data{}, err
	}
	return in.Read(ctx, table.Request{
		Text: columns[:2], Numbers: columns[2:], Unnumbered: len(columns) == 2,
		Original: m.Settings.Ratings, KeepMissing: m.Settings.Ratings,
	})
}

// Apply implements model.Model. A model of ratings adds a prediction to each row; any other gives [Model.Recommend].
func (m *Model) Apply(ctx context.Context, rows table.Data) (result table.Result, err error) {
	if !m.Settings.Ratings {
		result, _, err = m.Recommend(ctx, rows)
		return result, err
	}
	if len(rows.Text) != 2 {
		return result, errors.New("the rows need a user and an item as text")
	}
	p := prediction{Scale: m.scale()}
	vectors := factors{m.UserVectors, m.ItemVectors}
	for side, names := range [][]string{m.Users, m.Items} {
		if p.Names[side], err = mr.BroadcastSlice(ctx, rows.Session(), names); err != nil {
			return result, err
		}
		if p.Vectors[side], err = mr.BroadcastSlice(ctx, rows.Session(), vectors[side]); err != nil {
			return result, err
		}
	}
	fields := append(slices.Clone(rows.Original), table.Field{Name: "prediction", Kind: table.Float})
	return table.Result{Fields: fields, Batches: predictJob.Apply(rows.Blocks, p)}, nil
}

// Recommend is [Result.Table] for the users of some rows, from those rows alone. It also counts the users
// who have no item that the model knows. They get the most popular items, or with ratings the best rated.
func (m *Model) Recommend(ctx context.Context, rows table.Data) (result table.Result, unknownUsers int, err error) {
	p, err := readPairs(ctx, rows, m.Settings.Ratings)
	if err != nil {
		return result, 0, err
	}
	defer p.ids.Release()
	users, err := p.group(ctx, userSide)
	if err != nil {
		return result, 0, err
	}
	defer users.Release()
	ids := findAll(m.Items, p.names[itemSide])
	for i, id := range ids {
		if id != unknown && m.Popularity[id] == 0 {
			ids[i] = unknown
		}
	}
	known, err := renumberJob.Apply(users.Dataset, ids).Cache(ctx)
	if err != nil {
		return result, 0, err
	}
	if unknownUsers, err = countEmpty(ctx, known.Dataset); err != nil {
		return result, 0, err
	}
	result, err = m.table(ctx, known.Dataset, p.names[userSide], false)
	return result, unknownUsers, err
}

var renumberJob = mr.Define("recommend.renumber", func(ids []int, in mr.Flow[lines]) mr.Flow[lines] {
	return selectLinks(in, func(_ int, item uint32) (uint32, bool) { return uint32(ids[item]), ids[item] != unknown })
})

// unknown is the id of a name that the model lacks.
const unknown = -1

func find(known []string, name string) int {
	if id, found := slices.BinarySearchFunc(known, name, table.CompareIDs); found {
		return id
	}
	return unknown
}

func findAll(known, names []string) []int {
	ids := make([]int, len(names))
	for i, name := range names {
		ids[i] = find(known, name)
	}
	return ids
}

// A ratingScale turns products of vectors into ratings.
type ratingScale struct {
	Width                            int
	Mean, Deviation, Lowest, Highest float64
}

func (m *Model) scale() ratingScale {
	return ratingScale{m.Settings.width(), m.Settings.Mean, m.Settings.Deviation, m.Lowest, m.Highest}
}

func (s *ratingScale) rating(score float64) float64 {
	return min(max(s.Mean+s.Deviation*score, s.Lowest), s.Highest)
}

// predict uses only the other's bias where a user or an item is unknown.
func (s *ratingScale) predict(users, items []float64, user, item int) float64 {
	switch {
	case user != unknown && item != unknown:
		return s.rating(kernel.Dot(users[user*s.Width:][:s.Width], items[item*s.Width:][:s.Width]))
	case user != unknown:
		return s.rating(users[user*s.Width+userSide])
	case item != unknown:
		return s.rating(items[item*s.Width+itemSide])
	}
	return s.rating(0)
}

type prediction struct {
	Scale   ratingScale
	Names   [2]mr.Shared[string]
	Vectors [2]mr.Shared[float64]
}

var predictJob = mr.Define("recommend.predict", func(p prediction, blocks mr.Flow[table.Block]) mr.Flow[table.Batch] {
	return mr.MapBlocks(blocks, func(t *mr.Task, blocks []table.Block, out *mr.Out[table.Batch]) error {
		users, items := p.Names[userSide].Get(t), p.Names[itemSide].Get(t)
		userVectors, itemVectors := p.Vectors[userSide].Get(t), p.Vectors[itemSide].Get(t)
		for _, block := range blocks {
			var ratings table.Column
			for i := range block.Len {
				user, item := block.Text[userSide][i], block.Text[itemSide][i]
				ratings.Floats = append(ratings.Floats, p.Scale.predict(userVectors, itemVectors, find(users, user), find(items, item)))
				ratings.Missing = append(ratings.Missing, user == "" && item == "")
			}
			out.Emit(block.Extend(ratings))
		}
		return nil
	})
})
