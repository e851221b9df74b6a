package frame

import (
	"runtime"
	"runtime/pprof"

	"github.com/spf13/pflag"
)

// profiles holds the outputs of --cpuprofile and --memprofile.
type profiles struct{ cpu, heap *Output }

func (p *profiles) define(r *Run, f *pflag.FlagSet) {
	p.cpu = r.addOutputFlag(f, "cpuprofile", "write a CPU profile, for go tool pprof, to `FILE`")
	p.heap = r.addOutputFlag(f, "memprofile", "write a heap profile to `FILE`")
}

func (p *profiles) start() (stop func() error) {
	var err error
	if p.cpu.Wanted() {
		err = pprof.StartCPUProfile(p.cpu)
	}
	return func() error {
		if p.cpu.Wanted() && err == nil {
			pprof.StopCPUProfile()
		}
		if !p.heap.Wanted() || err != nil {
			return err
		}
		runtime.GC()
		return pprof.WriteHeapProfile(p.heap)
	}
}
