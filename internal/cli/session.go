package cli

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/pprof"

	"github.com/spf13/pflag"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrflag"
)

// ballast is never touched, so it takes no memory. It keeps the collector from running
// every few megabytes, as it would because the data lies outside the heap.
var ballast []byte

const ballastBytes = 16 << 20

// openSession starts the engine, and fits Go's collector to its budget.
func openSession(ctx context.Context, config *mrflag.Config) (*mr.Session, error) {
	session, err := config.Open(ctx)
	if err != nil {
		return nil, err
	}
	percent := debug.SetGCPercent(-1) // Neither allocation is worth a collection of its own.
	ballast = make([]byte, ballastBytes)
	prepareHeap()
	debug.SetGCPercent(percent)
	debug.SetMemoryLimit(max(session.Memory()/4*3, 128<<20) + int64(len(ballast)))
	return session, nil
}

type profiles struct{ cpu, heap *output }

func (p *profiles) define(r *run, f *pflag.FlagSet) {
	p.cpu = r.outputIn(f, "cpuprofile", "write a CPU profile, for go tool pprof, to `FILE`")
	p.heap = r.outputIn(f, "memprofile", "write a heap profile to `FILE`")
}

func (p *profiles) start() (stop func() error) {
	var err error
	if p.cpu.wanted() {
		err = pprof.StartCPUProfile(p.cpu)
	}
	return func() error {
		if p.cpu.wanted() && err == nil {
			pprof.StopCPUProfile()
		}
		if !p.heap.wanted() || err != nil {
			return err
		}
		runtime.GC()
		return pprof.WriteHeapProfile(p.heap)
	}
}
