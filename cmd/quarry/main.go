// Quarry mines data at any size, on one machine or on Apache Spark. Run "quarry help".
package main

import "github.com/quarry/quarry/cmd/quarry/internal/cli"

func main() { cli.Main() }
