package stream

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"github.com/quarry/quarry/internal/hashing"
	"github.com/quarry/quarry/internal/view"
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
	// One reducer would sort everything on one core. So many partitions first sort a share of the
	// keys each and join their groups, which leaves it about one record for each key.
	partitions := p.Reducers
	if partitions == 1 {
		partitions = mr.Reducers(chunks.Partitions())
	}
	shuffled := mr.Shuffle(chunks, partitions, func(t *mr.Task, in mr.In[table.Chunk], out *mr.Shuffler[group]) error {
		p.mapAndCombine(t, in, func(g group) { out.Emit(hashing.Bucket(xxh3.HashString(g.key), partitions), g) })
		return nil
	}).Named("stream.map")
	byKey := mr.By(func(g group) string { return g.key })
	sorted := mr.SortPartitions(shuffled, byKey)
	if partitions > p.Reducers {
		joined := mr.Spread(mr.MapPartitions(sorted, joinGroups), 1).Named("stream.sort")
		sorted = mr.SortPartitions(joined, byKey)
	}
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

func (p *params) mapAndCombine(t *mr.Task, in mr.In[table.Chunk], send func(group)) {
	programs := p.programs(t, true)
	defer programs.close()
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
}

// joinGroups joins the neighbouring groups of a key.
func joinGroups(_ *mr.Task, in mr.In[group], out *mr.Out[group]) error {
	most := groupBytes.Get()
	var tails []byte
	var joined []group
	for block := range in.Blocks() {
		tails, joined = tails[:0], joined[:0]
		start := 0
		for i, g := range block {
			tails = append(tails, g.tails...)
			if i+1 == len(block) || block[i+1].key != g.key || len(tails)-start >= most {
				joined, start = append(joined, group{g.key, view.String(tails[start:])}), len(tails)
			}
		}
		out.EmitBlock(joined)
	}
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
