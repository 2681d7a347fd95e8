package record

//msgp:ignore readGroup

// Batches are handed over in groups, which makes that cheap. These bound the memory of one.
const (
	groupBytes   = 128 << 10 // unpacked
	groupColumns = 16
	keptEntries  = 16 * maxBatchFrames // Columns with room for more are not used again.
)

// A readGroup is some consecutive batches, with frames of their own.
type readGroup struct {
	batches []*Batch
	columns [groupColumns]Columns
	err     error // what followed the batches
}

// fill reads the next batches in place of the present ones.
func (g *readGroup) fill(r *Reader) {
	clear(g.batches)
	g.batches = g.batches[:0]
	for i := range g.columns {
		if g.columns[i].capacity() > keptEntries {
			g.columns[i] = Columns{}
		}
	}
	taken := 0
	for size := 0; size < groupBytes && taken < groupColumns; size += r.lastSize() {
		var b *Batch
		if b, g.err = r.Next(); g.err != nil {
			return
		}
		if b.Frames != nil {
			own := &g.columns[taken]
			taken++
			*own, *b.Frames = *b.Frames, *own // The reader gets the old memory to use again.
			b.Frames = own
		}
		g.batches = append(g.batches, b)
	}
}

func (c *Columns) capacity() (entries int) {
	for _, values := range c.values {
		entries += cap(values)
	}
	return entries
}

// readAhead passes each batch to add, while another goroutine unpacks the next ones. That is half of the work of a
// report. It returns the error that ended the reading, which is io.EOF if all went well.
func readAhead(r *Reader, add func(*Batch)) error {
	const groups = 3
	empty := make(chan *readGroup, groups)
	full := make(chan *readGroup, groups)
	defer close(empty)
	for range groups {
		empty <- new(readGroup)
	}
	go func() {
		for g := range empty {
			g.fill(r)
			last := g.err != nil
			full <- g
			if last {
				return
			}
		}
	}()
	for {
		g := <-full
		for _, b := range g.batches {
			add(b)
		}
		if g.err != nil {
			return g.err
		}
		empty <- g
	}
}
