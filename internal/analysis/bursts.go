package analysis

// burstSpan cuts a burst after so many frames, so that a long run that misses throughout is many observations.
const burstSpan = 1000

// bursts sums up the misses of a run as bursts.
type bursts struct {
	misses, squares, largest float64 // over the sizes of all bursts, the open one included
	first, last, size        int64   // the open burst
}

// add takes count consecutive misses, from the given frame on. They join the open burst if its last miss is
// at most gap frames before.
func (b *bursts) add(frame, count, gap int64) {
	for count > 0 {
		if b.size == 0 || frame-b.last > gap || uint64(frame-b.first) >= burstSpan {
			// Whole bursts need no loop, however many there are.
			whole := (count - 1) / burstSpan
			b.grow(float64(whole), 0, burstSpan)
			frame += whole * burstSpan
			count -= whole * burstSpan
			b.first = frame
			b.size = 0
		}
		n := min(count, burstSpan-(frame-b.first))
		b.grow(1, float64(b.size), float64(b.size+n))
		frame += n
		count -= n
		b.size += n
		b.last = frame - 1
	}
}

// grow accounts for so many bursts growing from one size to another.
func (b *bursts) grow(count, from, to float64) {
	if count > 0 {
		b.misses += count * (to - from)
		b.squares += count * (to*to - from*from)
		b.largest = max(b.largest, to)
	}
}

// blockLengths are in frames. A run's length is not known in advance, so it is cut into blocks of each.
var blockLengths = [...]int64{8, 16, 32, 64, 125, 250, 500, burstSpan}

// fewestBlocks are needed to tell how much their counts vary.
const fewestBlocks = 4

// blocks sums up the misses of a run by blocks of consecutive frames, for each of the blockLengths.
type blocks [len(blockLengths)]struct {
	squares      float64 // of the misses in each block, the open one included
	open, misses int64   // the number of the open block, and its misses
}

// add takes count consecutive misses, from the given frame on.
func (b *blocks) add(frame, count int64) {
	if count <= 0 {
		return
	}
	frame = max(frame, 0)
	for i, length := range blockLengths {
		sums := &b[i]
		if number := frame / length; number != sums.open {
			sums.open = number
			sums.misses = 0
		}
		head := min(count, length-frame%length)
		sums.squares += float64(head * (2*sums.misses + head))
		sums.misses += head
		if rest := count - head; rest > 0 {
			whole := rest / length
			sums.open += 1 + whole
			sums.misses = rest % length
			sums.squares += float64(whole)*float64(length*length) + float64(sums.misses*sums.misses)
		}
	}
}

// variance estimates that of a run's count of misses by batch means, with the length of block that gives the most.
func (b *blocks) variance(misses float64, frames int64) (most float64) {
	for i, length := range blockLengths {
		if n := float64(frames) / float64(length); n >= fewestBlocks {
			most = max(most, (n*b[i].squares-misses*misses)/(n-1))
		}
	}
	return most
}
