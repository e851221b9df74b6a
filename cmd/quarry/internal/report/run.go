package report

import (
	"io"

	"github.com/dustin/go-humanize"

	"github.com/quarry/quarry/mr"
)

// A Run is how the result was made.
type Run struct {
	Command string
	Seconds float64
	Stages  []mr.StageStats
	// Memory holds this process's resident megabytes against seconds.
	Memory []Point
}

func (r Run) sections() []section {
	sections := []section{{"Stages", "Repeated stages are added up. Skew is the largest group's share of a stage's records: no number of workers can split one group.", stages(r.Stages)}}
	if len(r.Memory) > 1 {
		sections = append(sections, section{"Memory", "Resident in this process. On Spark, that is the driver.", Plot{
			X: Axis{Label: "seconds", FromZero: true}, Y: Axis{Label: "MB", FromZero: true}, Lines: []Line{{Points: r.Memory}},
		}})
	}
	return sections
}

type stages []mr.StageStats

func (stages) wide() bool { return true }

func (s stages) draw(w io.Writer) error {
	type row struct {
		Name  string
		Width int
		Cells []string
	}
	longest := 1e-9
	for _, stage := range s {
		longest = max(longest, stage.Seconds)
	}
	unlessZero := func(n int64, text string) string {
		if n == 0 {
			return ""
		}
		return text
	}
	rows := make([]row, len(s))
	for i, stage := range s {
		skew := 100 * float64(stage.LargestGroup) * float64(stage.Runs) / float64(max(stage.RecordsIn, 1))
		rows[i] = row{stage.Name, int(100 * stage.Seconds / longest), []string{
			humanize.FormatFloat("#,###.#", 1000*stage.Seconds),
			humanize.Comma(int64(stage.Runs)),
			humanize.Comma(stage.RecordsIn),
			humanize.Comma(stage.RecordsOut),
			unlessZero(stage.ShuffledBytes, humanize.Bytes(uint64(stage.ShuffledBytes))),
			unlessZero(stage.SpilledBytes, humanize.Bytes(uint64(stage.SpilledBytes))),
			unlessZero(stage.LargestGroup, humanize.Comma(stage.LargestGroup)),
			unlessZero(stage.LargestGroup, humanize.FormatFloat("#.#", min(skew, 100))+"%"),
		}}
	}
	return templates().ExecuteTemplate(w, "stages", rows)
}
