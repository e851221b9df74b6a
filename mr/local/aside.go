package local

// SetAside serves mr.Session.SetAside.
func (e *Engine) SetAside(bytes int64) { e.store.SetAside(bytes) }
