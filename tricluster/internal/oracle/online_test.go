package oracle

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/model"
	"github.com/quarry/quarry/tricluster"
)

func load(path string) (*tricluster.Online, error) {
	file, err := model.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return tricluster.LoadOnline(file)
}

func TestOnlineIsRightAfterEachBatch(t *testing.T) { atBothSizes(t, testOnlineIsRightAfterEachBatch) }

func testOnlineIsRightAfterEachBatch(t *testing.T) {
	ctx, session, path := t.Context(), testkit.Session(t), filepath.Join(t.TempDir(), "state")
	for seed := range uint64(8) {
		random, arity := rand.New(rand.NewPCG(seed, 1)), 2+int(seed%4)
		input, online := randomInput(random, arity, 120), tricluster.NewOnline(make([]string, arity)...)
		for start, end := 0, 0; end < len(input.tuples); start = end {
			end = min(len(input.tuples), end+1+random.IntN(60))
			testkit.Check(t, online.Add(input.tuples[start]...))
			testkit.Check(t, online.AddData(ctx, dataOf(session, input.tuples[start:end])))
			testkit.Check(t, model.Create(path, tricluster.StateKind, online.Save))
			online = must(load(path))

			sofar := oracle{input.tuples[:end], input.tenths[:end]}.distinct()
			want := sofar.triclusters(tricluster.Options{Generators: true}, math.MaxInt)
			if got := must(must(online.Triclusters(ctx, session, tricluster.Options{Generators: true})).List(ctx, -1)); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, after %d rows:\n got %v\nwant %v", seed, end, got, want)
			}
			for _, c := range want {
				if got := online.Sets(c.Generating[0]...); !reflect.DeepEqual(got, c.Sets) {
					t.Fatalf("seed %d: %v generates %v, want %v", seed, c.Generating[0], got, c.Sets)
				}
			}
		}
	}
}

func TestOnlineRefusesOddTuples(t *testing.T) {
	online := tricluster.NewOnline("a", "b")
	testkit.Check(t, online.Add("1", "2"))
	testkit.Check(t, online.Add("3", "4"))
	if online.Add("1") == nil || online.Add("1", "") == nil || online.Len() != 2 {
		t.Error("a short tuple or an empty value was taken")
	}
	if online.Sets("1", "4") != nil || online.Sets("1", "5") != nil || online.Sets("1") != nil {
		t.Error("a tuple that was never added has a tricluster")
	}
}

func TestADamagedStateIsRefused(t *testing.T) {
	path, online := filepath.Join(t.TempDir(), "state"), tricluster.NewOnline("a", "b")
	testkit.Check(t, online.Add("x", "y"))
	testkit.Check(t, model.Create(path, tricluster.StateKind, online.Save))
	good := must(os.ReadFile(path))
	good[strings.Index(string(good), "\x01\x00\x00\x00x")+4] = 'z'
	testkit.Check(t, os.WriteFile(path, good, 0o600))
	if _, err := load(path); err == nil {
		t.Error("a changed byte was believed")
	}

	// These have the right checksums, but their parts disagree.
	const x, zero, one = "\x01\x00\x00\x00x", "\x00\x00\x00\x00", "\x01\x00\x00\x00"
	for _, sections := range [][3]string{{x, x, zero + one}, {x, x, zero}, {x, x + x, zero + zero}, {x, "\xff\xff\xff\xffx", ""}, {x, x, ""}} {
		testkit.Check(t, model.Create(path, tricluster.StateKind, func(w *model.Writer) error {
			for i, name := range []string{"names1", "names2", "tuples"} {
				must(w.Section(name).Write([]byte(sections[i])))
			}
			return model.WriteValue(w, map[string][]string{"columns": {"a", "b"}})
		}))
		if _, err := load(path); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%q: %v", sections, err)
		}
	}
}
