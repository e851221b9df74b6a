package mr

import "github.com/quarry/quarry/internal/codec"

// spoilsLoans reports whether the engine is the one with which package mrtest finds jobs that keep a block.
func (s *Session) spoilsLoans() bool {
	_, spoils := s.engine.(interface{ SpoilsLoans() })
	return spoils
}

// spoiling lends sink a copy of each block, and overwrites the copy when sink returns.
func spoiling[T any](c codec.Codec[T], sink func([]T)) func([]T) {
	return func(block []T) {
		lent := codec.Decode(c, new(codec.Decoder[T]), codec.Append(c, nil, block...))
		defer codec.Spoil(c, lent)
		sink(lent)
	}
}

// spoilingWithError is [spoiling] for a function that can fail.
func spoilingWithError[T any](c codec.Codec[T], f func([]T) error) func([]T) error {
	return func(block []T) (err error) {
		spoiling(c, func(lent []T) { err = f(lent) })(block)
		return err
	}
}
