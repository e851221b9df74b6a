package stream

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

type params struct {
	Options
	Shipped mr.Shared[File]
	Inputs  []string
	// Counter starts the names of the run's counters.
	Counter string
}

var job = mr.Define("stream", func(p params, chunks mr.Flow[table.Chunk]) mr.Flow[table.Chunk] {
	if p.MapOnly {
		return mr.MapPartitions(chunks, func(t *mr.Task, in mr.In[table.Chunk], out *mr.Out[table.Chunk]) error {
			programs := p.programs(t, true)
			defer programs.close()
			programs.mapSplits(in, emitLines(out))
			return nil
		})
	}
	shuffled := mr.Shuffle(chunks, p.Reducers, p.mapAndCombine).Named("stream.map")
	sorted := mr.SortPartitions(shuffled, mr.By(func(g group) string { return g.key }))
	return mr.MapPartitions(sorted, p.reduce).Named("stream.reduce")
})

func emitLines(out *mr.Out[table.Chunk]) func(lines []byte) {
	return func(lines []byte) { out.Emit(table.Chunk{Lines: bytes.Count(lines, []byte{'\n'}), Bytes: lines}) }
}

// mapSplits runs a mapper on each file's part of a partition.
func (p *programs) mapSplits(in mr.In[table.Chunk], consume func(lines []byte)) {
	var mapper *program
	file := -1
	for chunk := range in.Records() {
		if chunk.File != file {
			mapper.finish()
			file = chunk.File
			mapper = p.start("mapper", p.Mapper, p.Inputs[file], consume)
		}
		if bytes.IndexByte(chunk.Bytes, '\r') >= 0 {
			chunk.Bytes = bytes.ReplaceAll(chunk.Bytes, []byte("\r\n"), []byte("\n"))
		}
		mapper.write(chunk.Bytes)
	}
	mapper.finish()
}

func (p *params) mapAndCombine(t *mr.Task, in mr.In[table.Chunk], out *mr.Shuffler[group]) error {
	programs := p.programs(t, true)
	defer programs.close()
	send := func(g group) { out.Emit(hashing.Bucket(xxh3.HashString(g.key), p.Reducers), g) }
	buffers := mr.Scratch[struct{ mapped, combined lineBuffer }](t)
	mapped, combined := &buffers.mapped, &buffers.combined
	combined.drain = func() { combined.eachGroup(false, send) }
	mapped.drain = func() { mapped.eachGroup(false, send) }
	if p.Combiner != "" {
		mapped.drain = func() {
			combiner := programs.start("combiner", p.Combiner, "", combined.add)
			mapped.eachGroup(true, combiner.writeGroup)
			combiner.finish()
			combined.flush()
		}
	}
	programs.mapSplits(in, mapped.add)
	mapped.flush()
	return nil
}

func (p *params) reduce(t *mr.Task, in mr.In[group], out *mr.Out[table.Chunk]) error {
	programs := p.programs(t, false)
	defer programs.close()
	reducer := programs.start("reducer", p.Reducer, "", emitLines(out))
	for g := range in.Records() {
		reducer.writeGroup(g)
	}
	reducer.finish()
	return nil
}
