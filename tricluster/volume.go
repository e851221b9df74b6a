package tricluster

import (
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/quarry/quarry/mr"
)

// huge stands for a volume that does not fit in an int64.
const huge = 1 << 63

// volumeOf returns the product of sizes, or huge.
func volumeOf(sizes []uint32) uint64 {
	volume := uint64(1)
	for _, size := range sizes {
		high, low := bits.Mul64(volume, uint64(size))
		if volume = low; high != 0 || low >= huge {
			return huge
		}
	}
	return volume
}

func exactVolume(sizes []uint32) *big.Int {
	volume := big.NewInt(1)
	for _, size := range sizes {
		volume.Mul(volume, big.NewInt(int64(size)))
	}
	return volume
}

// perVolume returns the float that is nearest to n over a volume, so that equal fractions tie.
func perVolume(n uint64, sizes []uint32) float64 {
	if volume := volumeOf(sizes); max(n, volume) <= 1<<53 {
		return float64(int64(n)) / float64(int64(volume))
	}
	nearest, _ := new(big.Rat).SetFrac(new(big.Int).SetUint64(n), exactVolume(sizes)).Float64()
	return nearest
}

func (b box) density() float64 { return perVolume(uint64(*b.covered()), b.sizes()) }

// A threshold is a least density, as an exact fraction of at most 1.
type threshold struct{ numerator, denominator *big.Int }

func newThreshold(density *big.Rat) threshold {
	if density == nil {
		density = new(big.Rat)
	}
	return threshold{density.Num(), density.Denom()}
}

// need returns how many tuples a box with these sizes must cover, or huge.
func (t threshold) need(sizes []uint32) uint64 {
	if t.numerator.Sign() == 0 {
		return 0
	}
	if volume := volumeOf(sizes); volume < huge && t.denominator.IsUint64() {
		high, low := bits.Mul64(volume, t.numerator.Uint64())
		quotient, remainder := bits.Div64(high, low, t.denominator.Uint64())
		return quotient + min(remainder, 1)
	}
	need, remainder := exactVolume(sizes), new(big.Int)
	if need.QuoRem(need.Mul(need, t.numerator), t.denominator, remainder); !need.IsInt64() {
		return huge
	}
	return need.Uint64() + uint64(remainder.Sign())
}

// A tally sums up some kept triclusters.
type tally struct {
	// leader is the first score in a batch.
	leader     uint64
	generators int64
	hugeVolume bool
	// densities is a sum in fixed point, high word first, so that no order of adding changes it.
	densities [2]uint64
}

const densityPoint = 62

func (t *tally) add(other tally) {
	t.generators += other.generators
	t.hugeVolume = t.hugeVolume || other.hugeVolume
	low, carry := bits.Add64(t.densities[1], other.densities[1], 0)
	t.densities = [2]uint64{t.densities[0] + other.densities[0] + carry, low}
}

func (t *tally) meanDensity(count int64) float64 {
	mean, _ := bits.Div64(t.densities[0], t.densities[1], uint64(max(count, 1)))
	return math.Ldexp(float64(mean), -densityPoint)
}

func tallyOf(boxes rowList) tally {
	var generators int64
	var largest uint64
	for at, arity := 0, box(boxes.at(0)).arity(); at < len(boxes.words); at += boxes.width {
		b := box(boxes.words[at : at+boxes.width])
		generators, largest = generators+int64(*b.generators()), max(largest, volumeOf(b[arity:2*arity]))
	}
	sum := tally{leader: ^largest, generators: generators, hugeVolume: largest == huge}
	if measured := *box(boxes.at(0)).covered() > 0; measured {
		sum.leader = math.MaxUint64
		for row := range slices.Chunk(boxes.words, boxes.width) {
			sum.leader = min(sum.leader, box(row).score())
			sum.add(tally{densities: [2]uint64{0, uint64(int64(box(row).density() * (1 << densityPoint)))}})
		}
	}
	return sum
}

var tallyJob = mr.Define("tricluster.tally", func(_ mr.None, in mr.Flow[batch]) mr.Flow[tally] {
	return mr.Map(in, func(boxes batch) tally { return boxes.tally })
})
