package recommend

import (
	"context"
	"math"

	"github.com/quarry/quarry/internal/adjacency"
	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/mr"
)

// Settings define the loss that the factors minimise.
type Settings struct {
	Ratings bool    `json:"ratings"`
	Factors int     `json:"factors"`
	L2      float64 `json:"l2"`
	// Confidence is α: how much more an interaction of the mean strength weighs than an absent pair.
	Confidence float64 `json:"confidence"`
	// Mean and Deviation are those of the strengths or the ratings.
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}

const (
	// With ratings a user's vector starts (bias, 1) and an item's (1, bias), so their product adds both biases.
	biasSlots = 2
	// biasL2 shrinks a bias as so many average ratings would.
	biasL2 = 4
	// passSteps is the number of conjugate gradient steps for each line in a pass, which starts from the last one's answer.
	passSteps = 3
)

// used returns how many of a vector's values are not padding.
func (s *Settings) used() int {
	if s.Ratings {
		return biasSlots + s.Factors
	}
	return s.Factors
}

func (s *Settings) width() int { return kernel.Padded(s.used()) }

// exactSteps is enough for conjugate gradients to converge in spite of rounding.
func (s *Settings) exactSteps() int { return 3 * s.used() }

func (s *Settings) view(vectors []float64) kernel.Matrix[float64] {
	return kernel.Dense(vectors, len(vectors)/s.width(), s.width())
}

// A halfStep solves for one side's vectors while the other's are fixed.
type halfStep struct {
	Settings Settings
	Side     int
	Steps    int
	Fixed    mr.Shared[float64]
	// Gram is YᵀY of the fixed vectors, which stands for all the absent pairs. Ratings have none.
	Gram []float64
	// Start holds the vectors to start from.
	Start mr.Shared[float64]
}

func newHalfStep(ctx context.Context, session *mr.Session, s Settings, side int, fixed []float64) (h halfStep, err error) {
	h = halfStep{Settings: s, Side: side, Steps: s.exactSteps()}
	if !s.Ratings {
		h.Gram = make([]float64, s.width()*s.width())
		kernel.AddGram(s.view(h.Gram), s.view(fixed), nil)
		kernel.Mirror(s.view(h.Gram))
	}
	h.Fixed, err = mr.BroadcastSlice(ctx, session, fixed)
	return h, err
}

// A solver solves one line's normal equations, (G + Σ w·yyᵀ + λI)·x = Σ t·y, by conjugate gradients.
type solver struct {
	*halfStep
	fixed                        kernel.Matrix[float64]
	residual, direction, product []float64
	weights, targets, dots       []float64
}

func (h *halfStep) solver(t *mr.Task) *solver {
	s := &solver{halfStep: h, fixed: h.Settings.view(h.Fixed.Get(t))}
	for _, vector := range []*[]float64{&s.residual, &s.direction, &s.product} {
		kernel.Resize(vector, h.Settings.width())
	}
	return s
}

// solve improves x, the vector of a line with the given links.
func (s *solver) solve(x []float64, others []uint32, values []float64) {
	if len(others) == 0 {
		clear(x)
	}
	if s.Settings.Ratings {
		x[1-s.Side] = 1
	}
	if len(others) == 0 {
		return
	}
	s.weigh(values)
	clear(s.residual)
	kernel.AddGathered(s.residual, s.fixed, others, s.targets)
	if s.Settings.Ratings {
		s.residual[1-s.Side] = 0
	}
	negligible := 1e-16 * kernel.Dot(s.residual, s.residual)
	s.multiply(x, others)
	kernel.AddScaled(s.residual, -1, s.product)
	copy(s.direction, s.residual)
	squares := kernel.Dot(s.residual, s.residual)
	for step := 0; step < s.Steps && squares > negligible; step++ {
		s.multiply(s.direction, others)
		curvature := kernel.Dot(s.direction, s.product)
		if curvature < 1e-200 { // A strong penalty shrinks vectors until they underflow.
			return
		}
		kernel.AddScaled(x, squares/curvature, s.direction)
		kernel.AddScaled(s.residual, -squares/curvature, s.product)
		before := squares
		squares = kernel.Dot(s.residual, s.residual)
		copy(s.product, s.residual)
		kernel.AddScaled(s.product, squares/before, s.direction)
		s.direction, s.product = s.product, s.direction
	}
}

// weigh sets each link's w and t.
func (s *solver) weigh(values []float64) {
	set := &s.Settings
	weights, targets := kernel.Resize(&s.weights, len(values)), kernel.Resize(&s.targets, len(values))
	for j, value := range values {
		if set.Ratings {
			weights[j], targets[j] = 1, (value-set.Mean)/set.Deviation
			continue
		}
		weights[j] = set.Confidence
		if value != set.Mean {
			weights[j] *= math.Log2(1 + value/set.Mean)
		}
		targets[j] = 1 + weights[j]
	}
}

// multiply sets the product to the equations' matrix times v.
func (s *solver) multiply(v []float64, others []uint32) {
	clear(s.product)
	kernel.AddScaled(s.product, s.Settings.L2, v)
	if s.Settings.Ratings {
		s.product[s.Side] = biasL2 * v[s.Side]
	} else {
		kernel.AddVecMul(s.product, v, kernel.Dense(s.Gram, len(v), len(v)))
	}
	dots := kernel.Resize(&s.dots, len(others))
	kernel.GatherDots(dots, s.fixed, others, v)
	for j, weight := range s.weights {
		dots[j] *= weight
	}
	kernel.AddGathered(s.product, s.fixed, others, dots)
	if s.Settings.Ratings {
		s.product[1-s.Side] = 0 // The constant 1 is no unknown.
	}
}

var solveJob = mr.Define("recommend.solve", func(h halfStep, in mr.Flow[lines]) mr.Flow[adjacency.Segment[float64]] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[lines], out *mr.Out[adjacency.Segment[float64]]) error {
		s, width := h.solver(t), h.Settings.width()
		for l := range in.Records() {
			vectors := kernel.Resize(mr.Scratch[[]float64](t), len(l.Ends)*width)
			copy(vectors, h.Start.Get(t)[l.First*width:])
			for i := range l.Ends {
				others, values := l.at(i)
				s.solve(vectors[i*width:][:width], others, values)
			}
			out.Emit(adjacency.Segment[float64]{First: l.First, Values: vectors})
		}
		return nil
	})
})

// factors holds each side's vectors, end to end.
type factors [2][]float64

// update takes a half-step, and returns the sum of the squares of the changes.
func (f *factors) update(ctx context.Context, m matrix, s Settings, side, steps int) (change float64, err error) {
	session := m[side].Session()
	h, err := newHalfStep(ctx, session, s, side, f[1-side])
	if err != nil {
		return 0, err
	}
	defer h.Fixed.Release(session)
	h.Steps = steps
	if h.Start, err = mr.BroadcastSlice(ctx, session, f[side]); err != nil {
		return 0, err
	}
	defer h.Start.Release(session)
	err = adjacency.Each(ctx, solveJob.Apply(m[side].Dataset, h), func(solved adjacency.Segment[float64]) {
		old := f[side][solved.First*s.width():][:len(solved.Values)]
		kernel.AddScaled(old, -1, solved.Values)
		change += kernel.Dot(old, old)
		copy(old, solved.Values)
	})
	return change, err
}

// alternate fits the factors from a random start. It also returns how far each pass moved the items' vectors.
func alternate(ctx context.Context, m matrix, s Settings, sizes [2]int, passes int, seed uint64) (f factors, changes []float64, err error) {
	for side, size := range sizes {
		f[side] = make([]float64, size*s.width())
	}
	for item := range sizes[itemSide] {
		vector := s.view(f[itemSide]).Row(item)
		for k := s.used() - s.Factors; k < s.used(); k++ {
			vector[k] = 0.2 * (uniform(^seed, uint64(item)<<32|uint64(k)) - 0.5)
		}
		if s.Ratings {
			vector[0] = 1
		}
	}
	for pass := range passes {
		var change float64
		for side := range f {
			if change, err = f.update(ctx, m, s, side, passSteps); err != nil {
				return f, nil, err
			}
		}
		changes = append(changes, math.Sqrt(change/float64(sizes[itemSide])))
		m[userSide].Session().ReportPass(mr.Pass{Number: pass + 1, Measure: "change", Objective: changes[pass]})
	}
	if s.Ratings { // Only then are the users' vectors kept.
		_, err = f.update(ctx, m, s, userSide, s.exactSteps())
	}
	return f, changes, err
}
