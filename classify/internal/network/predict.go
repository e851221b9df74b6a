package network

import "github.com/quarry/quarry/learn"

// A Predictor runs a trained network, with one goroutine's buffers. Its zero value is ready for one network.
type Predictor struct {
	network *network[float64]
	buffer  []float64
}

// Outputs writes the last layer's values for each row, one row after another.
func (p *Predictor) Outputs(outputs []float64, sizes []int, weights []float64, rows *learn.Rows) {
	const batch = 64
	if p.network == nil {
		p.network = newNetwork[float64](sizes, batch)
	}
	for first := 0; first < rows.Len; first += batch {
		count := min(batch, rows.Len-first)
		for i := range count {
			copy(p.network.input(i), rows.Dense(&p.buffer, first+i, first+i+1, sizes[0]))
		}
		copy(outputs[first*sizes[len(sizes)-1]:], p.network.forward(weights, count))
	}
}
