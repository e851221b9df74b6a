package cluster

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
)

func TestClustersFollowTheUnit(t *testing.T) {
	rows := blobs(seeded(), 200, 2, 3, 4)
	means := kmeans(t, dense(t, rows), KMeansOptions{K: 3, Scale: true})
	canopies, err := Canopy(t.Context(), dense(t, rows), CanopyOptions{})
	testkit.Check(t, err)
	mixture, err := GMM(t.Context(), dense(t, rows), GMMOptions{K: 3})
	testkit.Check(t, err)
	for _, unit := range testkit.ExtremeUnits {
		data := dense(t, testkit.InUnits(rows, unit, unit))
		agrees := func(got, want [][]float64) bool { return sameRows(testkit.InUnits(got, 1/unit, 1/unit), want, 1e-9) }
		if got := kmeans(t, data, KMeansOptions{K: 3, Scale: true}); !agrees(got.Centres(), means.Centres()) || !near(got.SSE, means.SSE, 1e-9) {
			t.Errorf("k-means in units of %v: %v, want %v", unit, got.Centres(), means.Centres())
		}
		if _, err := KMeans(t.Context(), data, KMeansOptions{K: 3}); !errors.Is(err, errTooLarge) && !errors.Is(err, errTooSmall) {
			t.Errorf("an SSE in units of %v squared gave the error %v", unit, err)
		}
		got, err := Canopy(t.Context(), data, CanopyOptions{})
		testkit.Check(t, err)
		if !agrees(got.Centres(), canopies.Centres()) || !near(got.T2/unit, canopies.T2, 1e-9) {
			t.Errorf("canopies in units of %v: %v, want %v", unit, got.Centres(), canopies.Centres())
		}
		fitted, err := GMM(t.Context(), data, GMMOptions{K: 3})
		testkit.Check(t, err)
		if !agrees(fitted.Centres(), mixture.Centres()) || !near(fitted.MeanLogLikelihood+2*math.Log(unit), mixture.MeanLogLikelihood, 1e-9) {
			t.Errorf("a mixture in units of %v: %v, want %v", unit, fitted.Centres(), mixture.Centres())
		}
		fitted, err = GMM(t.Context(), dense(t, testkit.InUnits(rows, unit)), GMMOptions{K: 3})
		testkit.Check(t, err)
		if !near(fitted.MeanLogLikelihood+math.Log(unit), mixture.MeanLogLikelihood, 1e-5) {
			t.Errorf("one column in units of %v gave a likelihood of %v, want %v", unit, fitted.MeanLogLikelihood+math.Log(unit), mixture.MeanLogLikelihood)
		}
	}
}

func TestValuesTooSmallToSquareAreRefusedByName(t *testing.T) {
	data := dense(t, testkit.InUnits(blobs(seeded(), 200, 2, 3, 4), 1e-250, 1e-200))
	if _, err := KMeans(t.Context(), data, KMeansOptions{K: 3}); !errors.Is(err, errTooSmall) || !strings.HasPrefix(err.Error(), "column 1: ") {
		t.Errorf("got the error %v", err)
	}
}

func TestAVanishingColumnIsRefusedOnlyIfScaled(t *testing.T) {
	rows := blobs(seeded(), 200, 3, 3, 4)
	want, data := kmeans(t, dense(t, testkit.InUnits(rows, 0)), KMeansOptions{K: 3}), dense(t, testkit.InUnits(rows, 1e-315))
	if got := kmeans(t, data, KMeansOptions{K: 3}); !near(got.SSE, want.SSE, 1e-12) {
		t.Errorf("the SSE is %v, want %v", got.SSE, want.SSE)
	}
	mixture, err := GMM(t.Context(), dense(t, rows), GMMOptions{K: 3})
	testkit.Check(t, err)
	fitted, err := GMM(t.Context(), data, GMMOptions{K: 3})
	testkit.Check(t, err)
	if !near(fitted.MeanLogLikelihood-315*math.Ln10, mixture.MeanLogLikelihood, 1e-5) {
		t.Errorf("the likelihood is %v, want %v", fitted.MeanLogLikelihood-315*math.Ln10, mixture.MeanLogLikelihood)
	}
	if _, err := KMeans(t.Context(), data, KMeansOptions{K: 3, Scale: true}); !strings.HasPrefix(fmt.Sprint(err), "column 0: the values are too small") {
		t.Errorf("scaling a column by more than float64 holds gave the error %v", err)
	}
}
