package clustering

import (
	"github.com/quarry/quarry/cluster"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/metric"
)

// ThresholdFlags declares --t1, --t2 and --distance. The help of each starts with when.
func ThresholdFlags(r *frame.Run, options *cluster.CanopyOptions, when string) {
	frame.FloatFlag(r.Flags, &options.T1, "t1", frame.Positive, when+"a row joins the canopies nearer than `X`")
	frame.FloatFlag(r.Flags, &options.T2, "t2", frame.Positive, when+"a row starts a canopy unless one is nearer than `X`")
	options.Distance = metric.Euclidean
	frame.ChoiceFlag(r.Flags, &options.Distance, "distance", when+"the `DISTANCE`", metric.Euclidean, metric.Manhattan, metric.Cosine)
}

// CheckThresholds refuses thresholds in the wrong order, before any input is read.
func CheckThresholds(options cluster.CanopyOptions) error {
	if options.T1 > 0 && options.T1 <= options.T2 {
		return frame.Usagef("--t1 must be more than --t2")
	}
	return nil
}

// SayCanopies says how many canopies formed, and with which thresholds.
func SayCanopies(r *frame.Run, found *cluster.CanopyResult) {
	frame.Record(r, "canopies", found.K())
	frame.Record(r, "t1", found.T1)
	frame.Record(r, "t2", found.T2)
	how := ""
	if !r.Given("t1") && !r.Given("t2") {
		how = ", estimated from a sample"
	}
	r.SayFinding("Found %s with --t1 %v --t2 %v%s.", frame.Count(found.K(), "canopy"), found.T1, found.T2, how)
}
