package model

// FitStats describe the passes of an iterative method. Every such method's result embeds them, and
// says there what its objective or residual is.
type FitStats struct {
	// Iterations is the number of passes that were made.
	Iterations int `json:"-"`
	// Converged is set if the method stopped by its tolerance, and not at the limit on passes.
	Converged bool `json:"-"`
	// Objectives holds, for each pass, the value that the method optimises.
	Objectives []float64 `json:"-"`
	// Residuals holds how much each pass changed, for a method that has no objective.
	Residuals []float64 `json:"-"`
}

// Stats implements [Iterative].
func (s FitStats) Stats() FitStats { return s }

// An Iterative is a model or a result that was fitted in passes.
type Iterative interface{ Stats() FitStats }
