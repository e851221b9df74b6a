package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/internal/sparktest"
	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/internal/threshold"
	"github.com/quarry/quarry/mr"
)

func TestMain(m *testing.M) {
	threshold.Inherit()
	mr.Init()
	testscript.Main(sparktest.Tests{M: m}, map[string]func(){"quarry": frame.Main})
}

// TestScripts runs the real command on the scripts in testdata. Beside testscript's own commands they have:
//
//	status N quarry ARGS...         runs quarry and expects that exit status
//	fact FILE KEY VALUE [TOLERANCE] compares a key of a JSON summary, such as test.accuracy or sizes.0
//	repeat FILE N PART...           writes the first part, N copies of the second, and then any others
//	needs-shared                    skips the script unless $SHARED holds the public data sets
func TestScripts(t *testing.T) {
	root := testkit.Root(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", filepath.Join(root, "examples"))
			env.Setenv("TESTDATA", filepath.Join(root, "cmd", "quarry", "testdata"))
			env.Setenv("SHARED", filepath.Join(root, "..", "shared", "data"))
			env.Values[skipKey{}] = func() { env.T().Skip("the public data sets are not in ../shared/data") }
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": expectStatus, "fact": expectFact, "needs-shared": needShared, "repeat": repeatLines,
		},
	})
}

func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("got %s, want %s", got, args[0])
	}
}

func expectFact(ts *testscript.TestScript, _ bool, args []string) {
	value := json.RawMessage(ts.ReadFile(args[0]))
	for key := range strings.SplitSeq(args[1], ".") {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &items) == nil && i < len(items) {
			value = items[i]
			continue
		}
		ts.Check(json.Unmarshal(value, &members))
		value = members[key]
		if value == nil {
			ts.Fatalf("%s has no key %s", args[0], args[1])
		}
	}
	compact, err := json.Marshal(value)
	ts.Check(err)
	same := string(compact) == args[2]
	if len(args) > 3 {
		var got, want, tolerance float64
		_, err := fmt.Sscan(string(compact)+" "+args[2]+" "+args[3], &got, &want, &tolerance)
		ts.Check(err)
		same = math.Abs(got-want) <= tolerance
	}
	if !same {
		ts.Fatalf("%s is %s, want %s", args[1], compact, args[2])
	}
}

func repeatLines(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[1])
	ts.Check(err)
	text := ts.ReadFile(args[2]) + strings.Repeat(ts.ReadFile(args[3]), n)
	for _, part := range args[4:] {
		text += ts.ReadFile(part)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}

func needShared(ts *testscript.TestScript, _ bool, _ []string) {
	if _, err := os.Stat(ts.Getenv("SHARED")); err != nil {
		ts.Value(skipKey{}).(func())()
	}
}

type skipKey struct{}
