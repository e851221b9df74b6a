package regress

import (
	"math"
	"strconv"

	"github.com/quarry/quarry/model"
)

// A basis makes a row's terms: powers of its first features, and the others as they are.
//
// The powers of x are nearly parallel, and far from zero a float cannot tell them apart at
// all. So the fit is in powers of u = (x − Centre)·Factor, which span the same polynomials,
// and only the coefficients that are shown are converted.
type basis struct {
	Width  int          `json:"width"`
	Degree int          `json:"degree,omitempty"`
	Centre model.Floats `json:"centre,omitempty"`
	// Factor holds powers of two, which cost no rounding.
	Factor model.Floats `json:"factor,omitempty"`
	// ThroughZero makes the powers x, xu, xu²..., since u itself would bring in an intercept.
	ThroughZero bool `json:"through_zero,omitempty"`
}

// raise gives powers to the first features, whose factor at degree 1 is f.
func (b *basis) raise(f *factor, features, degree int) {
	b.Degree = degree
	for j := 1; j <= features; j++ {
		_, exponent := math.Frexp(f.spread(j) / f.root())
		b.Centre, b.Factor = append(b.Centre, f.mean(j)), append(b.Factor, math.Ldexp(1, -exponent))
	}
}

func (b *basis) terms() int { return b.Width + len(b.Centre)*(b.Degree-1) }

func (b *basis) names(features []string) (names []string) {
	for j, name := range features {
		names = append(names, name)
		for k := 2; k <= b.Degree && j < len(b.Centre); k++ {
			names = append(names, name+"^"+strconv.Itoa(k))
		}
	}
	return names
}

// root returns where feature j's first term is zero.
func (b *basis) root(j int) float64 {
	if b.ThroughZero {
		return 0
	}
	return b.Centre[j]
}

func (b *basis) expand(terms, features []float64) {
	for j, centre := range b.Centre {
		u, power := (features[j]-centre)*b.Factor[j], (features[j]-b.root(j))*b.Factor[j]
		for k := range b.Degree {
			terms[j*b.Degree+k], power = power, power*u
		}
	}
	copy(terms[len(b.Centre)*b.Degree:], features[len(b.Centre):])
}

// expandExactly is expand in double-doubles.
func (b *basis) expandExactly(terms []doubleDouble, features []float64) {
	for j, centre := range b.Centre {
		scale := widen(b.Factor[j])
		u, power := exactSum(features[j], -centre).times(scale), exactSum(features[j], -b.root(j)).times(scale)
		for k := range b.Degree {
			terms[j*b.Degree+k], power = power, power.times(u)
		}
	}
	for j, x := range features[len(b.Centre):] {
		terms[len(b.Centre)*b.Degree+j] = widen(x)
	}
}

// A combination is a weighted sum of the fit's coefficients, from the one at first on.
type combination struct {
	first   int
	weights []doubleDouble
}

func (c combination) of(coefficients []doubleDouble) (sum doubleDouble) {
	for k, weight := range c.weights {
		sum = sum.plus(weight.times(coefficients[c.first+k]))
	}
	return sum
}

// vector returns the weights among n values.
func (c combination) vector(n int) []float64 {
	v := make([]float64, n)
	copy(v[c.first:], rounded(c.weights))
	return v
}

// conversion says how the intercept, less the label's origin, and the coefficient
// of each plain term follow from those of a fit about an origin.
func (b *basis) conversion(origin []float64) []combination {
	intercept := []doubleDouble{widen(1)}
	plain := make([]combination, 1+b.terms())
	for j := 1; j < len(plain); j++ {
		intercept = append(intercept, widen(-origin[j]))
		plain[j] = combination{j, []doubleDouble{widen(1)}}
	}
	for j, centre := range b.Centre {
		first, polynomial := 1+j*b.Degree, []doubleDouble{widen(1)}
		for k := range b.Degree {
			root := centre
			if k == 0 {
				root = b.root(j)
			}
			polynomial = timesLine(polynomial, root, b.Factor[j])
			intercept[first+k] = intercept[first+k].plus(polynomial[0])
			plain[first+k].weights = nil
			for m, weight := range polynomial[1:] {
				plain[first+m].weights = append(plain[first+m].weights, weight)
			}
		}
	}
	plain[0].weights = intercept
	return plain
}

// timesLine multiplies a polynomial in x, lowest power first, by (x − root)·factor.
func timesLine(polynomial []doubleDouble, root, factor float64) []doubleDouble {
	product := make([]doubleDouble, len(polynomial)+1)
	for m, coefficient := range polynomial {
		product[m+1] = coefficient.times(widen(factor))
		product[m] = product[m].minus(product[m+1].times(widen(root)))
	}
	return product
}
