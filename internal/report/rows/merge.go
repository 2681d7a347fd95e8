package rows

import (
	"cmp"
	"container/heap"
	"errors"
	"time"

	"jetlag/internal/record"
)

// mostHeld bounds the rows of the batches that overlap in time. A batch lasts about a second.
const mostHeld = 1 << 19

var errTooDense = errors.New("too many of the run's batches cover the same time to be put in order")

// A merge holds the batches that have rows left.
type merge struct {
	batches byNextRow
	held    int
	figures [record.FigureCount]time.Duration
}

type openBatch struct {
	rows []Row // those that are left, in order
	size int   // in rows, of which a message's passages make up to three more
	seq  uint64
}

func (m *merge) add(rows []Row, seq uint64) error {
	b := &openBatch{rows: rows, size: len(rows), seq: seq}
	if rows[0].Kind == Messages {
		b.size *= 4
	}
	m.held += b.size
	if m.held > mostHeld {
		return errTooDense
	}
	heap.Push(&m.batches, b)
	return nil
}

// visitUntil gives out the rows up to this time.
func (m *merge) visitUntil(last time.Duration, visit func(*Row) error) error {
	for len(m.batches) > 0 && m.batches[0].rows[0].Due <= last {
		b := m.batches[0]
		row := &b.rows[0]
		m.figures = row.Figures()
		row.figures = &m.figures
		if err := visit(row); err != nil {
			return err
		}
		b.rows = b.rows[1:]
		if len(b.rows) > 0 {
			heap.Fix(&m.batches, 0)
			continue
		}
		heap.Pop(&m.batches)
		m.held -= b.size
	}
	return nil
}

// byNextRow is a heap.
type byNextRow []*openBatch

func (h byNextRow) Len() int      { return len(h) }
func (h byNextRow) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byNextRow) Push(b any)   { *h = append(*h, b.(*openBatch)) }

func (h byNextRow) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].rows[0].Due, h[j].rows[0].Due), cmp.Compare(h[i].seq, h[j].seq)) < 0
}

func (h *byNextRow) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
