package spark_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/engine"
)

type reading = mr.Pair[int32, float64]

type shape struct{ Partitions, Records int }

var readings = mr.DefineSource("readings", func(s shape) mr.Flow[reading] {
	return mr.Generate(s.Partitions, func(t *mr.Task, out *mr.Out[reading]) error {
		random := rand.New(rand.NewPCG(uint64(t.Partition()), 1))
		for range s.Records {
			mr.Emit(out, random.Int32N(1000), random.NormFloat64()*1e6)
		}
		t.Count("made", int64(s.Records))
		return nil
	})
})

// regroup shows the order in which a shuffle delivers records.
var regroup = mr.Define("regroup", func(n int, in mr.Flow[reading]) mr.Flow[reading] { return mr.PartitionByKey(in, n) })

// fickle gives other values on each run.
var fickle = mr.Define("fickle", func(_ mr.None, in mr.Flow[reading]) mr.Flow[reading] {
	return mr.Map(in, func(r reading) reading { return reading{Key: r.Key, Value: rand.Float64()} })
})

// total is a sum whose last bits depend on the order of merging.
var total = mr.Define("total", func(weights mr.Shared[float64], in mr.Flow[reading]) mr.Flow[float64] {
	return mr.Aggregate(in, mr.Aggregator[reading, float64]{
		Add: func(t *mr.Task, sum *float64, block []reading) {
			weights := weights.Get(t)
			for _, r := range block {
				*sum += r.Value
				if weights != nil {
					*sum += weights[int(r.Key)*len(weights)/1000]
				}
			}
		},
		Merge: func(sum, later *float64) { *sum += *later },
	})
})

var add = mr.Define2("add", func(_ mr.None, a, b mr.Flow[reading]) mr.Flow[reading] {
	return mr.Zip(a, b, func(_ *mr.Task, a, b mr.In[reading], out *mr.Out[reading]) error {
		others, i := b.AppendTo(nil), 0
		for r := range a.Records() {
			mr.Emit(out, r.Key, r.Value+others[i].Value)
			i++
		}
		return nil
	})
})

var asText = mr.Define("asText", func(_ mr.None, in mr.Flow[reading]) mr.Flow[byte] {
	return mr.FlatMap(in, func(r reading, out *mr.Out[byte]) { out.EmitBlock(fmt.Appendln(nil, r.Key, r.Value)) })
})

// contents reads each file in its own partition.
var contents = mr.DefineSource("contents", func(files []engine.FileInfo) mr.Flow[byte] {
	return mr.Generate(len(files), func(t *mr.Task, out *mr.Out[byte]) error {
		info := files[t.Partition()]
		file, err := t.Files().Open(info)
		if err != nil {
			return err
		}
		bytes, half := make([]byte, info.Size), info.Size/2
		_, secondErr := file.ReadAt(bytes[half:], half)
		_, firstErr := file.ReadAt(bytes[:half], 0)
		out.EmitBlock(bytes)
		return errors.Join(secondErr, firstErr, file.Close())
	})
})

// A fault strikes the partitions from From on. Each attempt leaves a file in Folder, named
// for its process.
type fault struct {
	Kind   faultKind
	From   int
	Folder string
}

type faultKind int

const (
	badData faultKind = iota
	crash
	hang
	killExecutorOnce
)

var faulty = mr.Define("faulty", func(f fault, in mr.Flow[reading]) mr.Flow[reading] {
	return mr.MapPartitions(in, func(t *mr.Task, in mr.In[reading], out *mr.Out[reading]) error {
		for block := range in.Blocks() {
			out.EmitBlock(block)
		}
		if t.Partition() < f.From {
			return nil
		}
		return f.strike(t.Context(), t.Partition())
	})
})

func (f fault) strike(ctx context.Context, partition int) error {
	if f.Kind == killExecutorOnce {
		if os.Mkdir(filepath.Join(f.Folder, "killed"), 0o700) != nil {
			return nil
		}
		executor, err := os.FindProcess(os.Getppid())
		if err := errors.Join(err, executor.Kill()); err != nil {
			return err
		}
		select {} // This process ends with its executor.
	}
	attempt, err := os.CreateTemp(f.Folder, fmt.Sprintf("partition%d-%d-%d-", partition, os.Getpid(), os.Getppid()))
	if err := errors.Join(err, attempt.Close()); err != nil {
		return err
	}
	switch f.Kind {
	case crash:
		fmt.Println("last words")
		os.Exit(7)
	case hang:
		<-ctx.Done()
		return os.WriteFile(filepath.Join(f.Folder, "cancelled"), nil, 0o600)
	default:
		if partition == f.From {
			time.Sleep(300 * time.Millisecond) // Later partitions fail sooner.
		}
	}
	return errors.New("bad data in partition " + strconv.Itoa(partition))
}
