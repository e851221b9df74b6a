// Quarry mines data at any size, on one machine or on Apache Spark. Run "quarry help".
package main

import (
	_ "github.com/quarry/quarry/cmd/quarry/internal/command" // Each command registers itself.
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
)

func main() { frame.Main() }
