package command

import (
	"fmt"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/cmd/quarry/internal/report"
	"github.com/quarry/quarry/cocluster"
)

// pictureSide is the most bands that the reordered matrix is drawn with.
const pictureSide = 60

func drawCoclusters(r *frame.Run, found *cocluster.Result) {
	picture := found.Picture
	if picture == nil {
		return
	}
	var bands, groups [2][]string
	for a := range bands {
		bands[a] = make([]string, len(picture.Groups[a]))
		for i, group := range picture.Groups[a] {
			if i == 0 || group != picture.Groups[a][i-1] {
				bands[a][i] = fmt.Sprint("group ", group)
			}
		}
		for group, size := range found.Sizes[a] {
			groups[a] = append(groups[a], fmt.Sprintf("%d (%s)", group, report.Number(float64(size))))
		}
	}
	rows, columns := cocluster.Row, cocluster.Column
	r.Page.Add("The matrix, reordered", "Each group's rows and columns lie side by side. A stronger colour is a higher share of entries.", report.Heatmap{
		Rows: bands[rows], Columns: bands[columns], Value: func(i, j int) float64 { return picture.Densities[i*len(bands[columns])+j] },
	})
	r.Page.Add("Density of each block", "Row groups go down and column groups across, each with its size.", report.Heatmap{
		Rows: groups[rows], Columns: groups[columns], Value: func(i, j int) float64 { return found.Blocks[i*len(groups[columns])+j].Density },
	})
	if len(found.Objectives) > 1 {
		r.Page.Add("Code length", "After each pass from the best start.", report.Curve("pass", "bits", found.Objectives))
	}
}
