package mr

import "github.com/quarry/quarry/mr/internal/worker"

// Init lets Spark and package mrtest start this binary to run tasks. Call it first in
// main, or in TestMain. In a process that was started for that, it runs the tasks and
// never returns; what they print goes to standard error. Otherwise it returns at once.
//
// An error that comes from another process keeps its text, but not its type.
func Init() { worker.Init(runProgram) }
