package bead

import (
	"encoding/binary"
	"time"
)

// encoder and decoder are the cache's format. They are written by hand because decoding is most of the
// work of listing, and this way it copies no text.
type encoder []byte

func (e *encoder) numbers(numbers ...int64) {
	for _, n := range numbers {
		*e = binary.AppendUvarint(*e, uint64(n))
	}
}

func (e *encoder) text(texts ...string) {
	for _, text := range texts {
		e.numbers(int64(len(text)))
		*e = append(*e, text...)
	}
}

func (e *encoder) flag(set bool) {
	if set {
		e.numbers(1)
	} else {
		e.numbers(0)
	}
}

func (e *encoder) head(h *Head) {
	e.text(string(h.ID), h.Title, string(h.Status), string(h.Type), h.Assignee, h.ClosedVia, h.Outranked)
	e.numbers(int64(h.Priority))
	for _, t := range []time.Time{h.CreatedAt, h.ClosedAt, h.DeferUntil} {
		e.numbers(t.Unix()-zeroUnix, int64(t.Nanosecond()))
	}
	e.flag(h.NotWork)
	e.flag(h.NotForAgents)
	for _, texts := range [][]string{h.Labels, h.Reopened} {
		e.numbers(int64(len(texts)))
		e.text(texts...)
	}
	e.numbers(int64(len(h.Edges)))
	for _, edge := range h.Edges {
		e.text(string(edge.On), string(edge.Relation))
		e.flag(edge.AnyChild)
	}
}

// zeroUnix is the zero time, from which times are counted so that none is negative.
const zeroUnix = -62135596800

type decoder struct {
	rest   string
	failed bool
}

func (d *decoder) number() int64 {
	if d.rest != "" && d.rest[0] < 0x80 { // most take one byte
		n := d.rest[0]
		d.rest = d.rest[1:]
		return int64(n)
	}
	n, size := binary.Uvarint([]byte(d.rest[:min(len(d.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		d.rest, d.failed = "", true
		return 0
	}
	d.rest = d.rest[size:]
	return int64(n)
}

// count reads a number of things, each of which takes at least a byte.
func (d *decoder) count() int {
	n := d.number()
	if n < 0 || n > int64(len(d.rest)) {
		d.rest, d.failed = "", true
		return 0
	}
	return int(n)
}

func (d *decoder) text() string {
	n := d.count()
	text := d.rest[:n]
	d.rest = d.rest[n:]
	return text
}

func (d *decoder) texts() []string {
	n := d.count()
	if n == 0 {
		return nil
	}
	texts := make([]string, n)
	for i := range texts {
		texts[i] = d.text()
	}
	return texts
}

func (d *decoder) time() time.Time { return time.Unix(d.number()+zeroUnix, d.number()).UTC() }

func (d *decoder) head(h *Head) {
	h.ID, h.Title, h.Status, h.Type = ID(d.text()), d.text(), Status(d.text()), Type(d.text())
	h.Assignee, h.ClosedVia, h.Outranked = d.text(), d.text(), d.text()
	h.Priority, h.CreatedAt, h.ClosedAt, h.DeferUntil = Priority(d.number()), d.time(), d.time(), d.time()
	h.NotWork, h.NotForAgents = d.number() == 1, d.number() == 1
	h.Labels, h.Reopened = d.texts(), d.texts()
	if n := d.count(); n > 0 {
		h.Edges = make([]Edge, n)
	}
	for i := range h.Edges {
		h.Edges[i] = Edge{ID(d.text()), Relation(d.text()), d.number() == 1}
	}
}
