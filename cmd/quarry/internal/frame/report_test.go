package frame

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestReportsHideSecretsOfTheCommandLine(t *testing.T) {
	got := redacted([]string{"s3a://me:secret@bucket/a", "--spark-conf", "key=secret", "--spark-conf=key=secret", "a=b"})
	if strings.Contains(fmt.Sprint(got), "secret") || !slices.Contains(got, "a=b") {
		t.Errorf("got %q", got)
	}
}
