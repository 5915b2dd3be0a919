package refs

import (
	"sync"

	"github.com/git-ddx/git-ddx/gitstore"
)

// memory holds decoded records by the objects that they came from, which never change.
type memory struct{ records sync.Map }

// RememberResults has the ledger keep every result that it reads in memory, for a caller that reads
// them all again and again. Call it before the ledger is used.
func (l *Ledger) RememberResults() { l.memory = &memory{} }

// recall returns the record in an object, and calls read only if m is nil or has not seen it.
func recall[T any](m *memory, id gitstore.OID, read func() (T, error)) (T, error) {
	if m == nil {
		return read()
	}
	known, _ := m.records.Load(id)
	if record, ok := known.(T); ok {
		return record, nil
	}
	record, err := read()
	if err == nil {
		m.records.Store(id, record)
	}
	return record, err
}
