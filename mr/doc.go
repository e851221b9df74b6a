// Package mr is a typed MapReduce library. A job written with it runs unchanged on
// all the cores of one machine (package local) or on Apache Spark (package spark),
// and gives the same bytes on both.
//
// # Jobs
//
// [Define] registers a pure function from parameters and an input [Flow] to an
// output Flow. [Job.Apply] binds it to a [Dataset], and nothing runs until that is
// collected, cached or saved. Another process rebuilds the plan from the job's name
// and parameters, so define jobs in package variables, and let a job's functions use
// only their arguments and the parameters.
//
// # Operators
//
// Within partitions: [Map], [FlatMap], [Filter], [KeyBy], [MapValues], [Sample], [MapBlocks], [MapPartitions], [Combine], [Zip].
//
// By key: [Reduce], [ReduceSorted], [ReduceSlices], [ReduceByKey], [Count], [Sum], [Distinct].
//
// Two flows by key: [Join], [LeftJoin], [OuterJoin], [CoGroup].
//
// Over all records: [Aggregate], [Sort], [Top], [Head], [Union]. [By] makes an [Order].
//
// To partitions of your choice: [Partition], [Shuffle], [ShuffleRows]. A [RowGrouper] groups shuffled rows by key.
//
// # Records
//
// A record or a parameter is any type made of numbers, booleans, strings, times,
// arrays, slices, maps, pointers and structs. A key holds no pointer, and keys are
// equal when their bits are.
//
// The values of a group, a fold's arguments and what [In.Records] yields may be kept and changed.
// A block is used again, so a block and all that it points to, strings aside, is on loan: read-only,
// and gone when the function returns or the loop moves on. That holds for a record that is
// a block of rows, too; see [Batch]. Functions that see one record at a time, as in [Map], only
// read it. A function may reuse its own buffers as soon as it has emitted them.
//
// # Determinism
//
// Partitions are set by the input alone. Within one, records keep their order; a
// shuffle delivers them in order of source partition; and partial results merge along
// a fixed tree. So floating-point sums come out the same with any number of workers,
// any memory budget and either engine.
package mr
