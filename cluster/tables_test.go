package cluster

import (
	"errors"
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/testkit"
	"github.com/quarry/quarry/mr"
	"github.com/quarry/quarry/table"
)

func openText(t *testing.T, session *mr.Session, text string) *table.Input {
	t.Helper()
	in, err := table.Open(t.Context(), session, []string{"-"}, table.Options{Stdin: strings.NewReader(text)})
	testkit.Check(t, err)
	return in
}

func TestAResultTableReadsBackAsStartingCentres(t *testing.T) {
	session := testkit.Session(t)
	for _, c := range []struct{ input, want string }{
		{"x,y\n0,1\n0,3\n8,0\n", "cluster,size,x,y\n0,2,0,2\n1,1,8,0\n"},
		{"0 2:1\n0 2:3\n0 1:8\n", "cluster,size,1,2\n0,2,0,2\n1,1,8,0\n"},
	} {
		in := openText(t, session, c.input)
		request := table.Request{Sparse: true}
		if !in.Sparse() {
			request = table.Request{Numbers: in.NumericColumns()}
		}
		data, err := in.Read(t.Context(), request)
		testkit.Check(t, err)
		data, err = table.DropUnusedColumnZero(t.Context(), data, MaxListedWidth)
		testkit.Check(t, err)
		found := kmeans(t, data, KMeansOptions{Centres: [][]float64{{0, 0}, {9, 0}}})
		var written strings.Builder
		_, err = table.Write(t.Context(), &written, found.Table(session), table.CSV)
		testkit.Check(t, err)
		if written.String() != c.want {
			t.Errorf("the table is %q, want %q", &written, c.want)
		}
		centres, err := ReadCentres(t.Context(), openText(t, session, c.want), data)
		testkit.Check(t, err)
		if !sameRows(centres, [][]float64{{0, 2}, {8, 0}}, 0) {
			t.Errorf("the centres read back as %v", centres)
		}
		_, err = ReadCentres(t.Context(), openText(t, session, "a,b,c\n1,2,3\n"), data)
		if _, ok := errors.AsType[CentreColumnsError](err); !ok {
			t.Errorf("other columns gave the error %v", err)
		}
	}
}
