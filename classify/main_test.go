package classify_test

import (
	"testing"

	"github.com/quarry/quarry/mr/mrtest"
)

func TestMain(m *testing.M) { mrtest.Main(m) }
