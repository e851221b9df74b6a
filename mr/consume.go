package mr

// Consume returns the dataset for one last run, which releases the records as soon as its
// stages have read them. Later stages of that run can then have their memory.
func (c Cached[T]) Consume() Dataset[T] {
	if c.id == 0 {
		return c.Dataset // They belong to whoever cached them first.
	}
	stored := storedNode(c.id, len(c.Sizes))
	stored.consumed = true
	return Dataset[T]{c.session, &origin{flow: stored}}
}
