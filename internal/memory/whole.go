package memory

// NewCombinedPool returns a pool as large as all three together, for a process that does only one kind of work.
func (b *Budget) NewCombinedPool() *Pool {
	return NewPool(b.Ingestion.GetCapacity() + b.Merges.GetCapacity() + b.Queries.GetCapacity())
}
