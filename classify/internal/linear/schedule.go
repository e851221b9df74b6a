package linear

import (
	"slices"

	"github.com/quarry/quarry/internal/kernel"
	"github.com/quarry/quarry/internal/threshold"
)

// This file decides how much of the Hessian the passes add up, and how often.

var (
	// maxNewtonWeights is the most weights in one Cholesky factor.
	maxNewtonWeights = threshold.Size{Normal: 1024, Tiny: 32}
	// maxHessianValues is the most values in all the blocks of a pass.
	maxHessianValues = threshold.Size{Normal: 4 << 20, Tiny: 4 << 10}
	// cheapHessian is the number of multiplications under which every pass adds up the Hessian.
	cheapHessian = threshold.Size{Normal: 2e9, Tiny: 1e4}
	// manyFeatures is the width past which the scores may be shared out among several jobs.
	manyFeatures = threshold.Size{Normal: 1 << 15, Tiny: 32}
)

// affordableCurvature returns the most of the Hessian that can be held and factorised.
func (s *solver) affordableCurvature() curvature {
	switch limit := maxNewtonWeights.Get(); {
	case s.coupledScores > 1 && s.coupledScores*s.perScore <= limit:
		return allBlocks
	case s.perScore <= limit && len(s.targets)*s.perScore*s.perScore <= maxHessianValues.Get():
		return diagonalBlocks
	}
	return diagonal
}

// schedule plans the passes over so many rows. Each adds up the Hessian, unless that would take most of the time.
func (s *solver) schedule(rows float64) {
	const gradientCost, longestPeriod = 64, 20
	s.rows = rows
	s.subproblemsPerJob = len(s.targets)
	if s.perScore > manyFeatures.Get() && rows < 4*float64(s.perScore) {
		// The weights are larger than the rows. A job then takes one cache line of each feature's, which keeps its sums small.
		s.subproblemsPerJob = kernel.Padded(1)
	}
	dense := float64(len(s.centre))
	cost := dense * dense
	if s.curvature == allBlocks {
		cost = (cost + gradientCost) * float64(s.coupledScores) / 2
	}
	switch {
	case s.curvature == diagonal:
		s.hessianPeriod = 10
	case rows*cost*float64(len(s.targets)) < float64(cheapHessian.Get()):
		s.hessianPeriod = 1
	default:
		s.hessianPeriod = min(max(int(cost/(8*(dense+gradientCost))), 1), longestPeriod)
	}
	if s.curvature == diagonalBlocks && s.coupledScores > 1 {
		s.hessianPeriod = max(s.hessianPeriod, 5)
	}
}

// switchToBlocksIfSlow takes up blocks of the Hessian that seemed too costly, once the passes with
// the diagonal have cost about as much. Correlated columns slow L-BFGS without bound.
func (s *solver) switchToBlocksIfSlow() {
	const patience, widest = 200, 4096
	if len(s.objectives) != patience || s.curvature != diagonal || len(s.targets)*s.perScore*s.perScore > widest*widest {
		return
	}
	// A subproblem whose continuation has just moved on has no Hessian yet.
	isSlow := func(sub *subproblem) bool { return !sub.Done && sub.hessian != nil && !sub.hessian.exact }
	if slices.ContainsFunc(s.subproblems, isSlow) {
		s.curvature = diagonalBlocks
		s.schedule(s.rows)
	}
}

// historyLength returns how many steps a search remembers: fewer where the weights are many.
func (s *solver) historyLength() int { return min(max((1<<20)/s.weightCount(), 5), 50) }

// bytes returns about how much memory the driver and a few tasks need.
func (s *solver) bytes() float64 {
	return 8*float64(s.perScore)*float64(strideFor(len(s.targets)))*12 + 16*float64(s.weightCount())*float64(s.historyLength())
}
