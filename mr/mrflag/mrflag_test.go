package mrflag_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/mr/mrflag"
)

func Example() {
	mr.Init() // First in main, so that --spark can work.

	flags := flag.NewFlagSet("mine", flag.ExitOnError)
	var config mrflag.Config
	config.Register(flags)
	_ = flags.Parse([]string{"--workers", "2", "--memory", "1GiB"})

	session, err := config.Open(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	fmt.Println(session.Memory())
	// Output: 1073741824
}

func TestBadFlagsAreRefusedUpFront(t *testing.T) {
	for want, args := range map[string][]string{
		"want a whole number from 1":            {"--workers", "0"},
		"want a size such as":                   {"--memory", "lots"},
		"want KEY=VALUE":                        {"--spark", "local", "--spark-conf", "spark.ui.enabled"},
		"need --spark":                          {"--spark-conf", "a=b"},
		"choose another folder with --temp-dir": {"--temp-dir", filepath.Join(t.TempDir(), "absent")},
	} {
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		flags.SetOutput(io.Discard)
		var config mrflag.Config
		config.Register(flags)
		err := flags.Parse(args)
		if err == nil {
			_, err = config.Open(t.Context())
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v gives %v, want %s", args, err, want)
		}
	}
}
