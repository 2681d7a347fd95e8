package causes

import "jetlag/internal/sys/usual"

// normalBoard is what the board's sensors usually say around good frames. A negative value is not known.
type normalBoard struct {
	gpuClock, memoryClock, memoryLoad float64
	rise                              paces
	// hasGood says that enough good frames were sampled to tell what they share.
	hasGood bool
	last    *lastGood
}

// leastGood is the fewest good frames that can show a sign to be usual.
const leastGood = 3

func normalBoardOf(aroundGood []surroundings, last *lastGood) normalBoard {
	n := normalBoard{
		gpuClock:    medianOf(aroundGood, func(s *surroundings) float64 { return s.board.gpu.rate }),
		memoryClock: medianOf(aroundGood, func(s *surroundings) float64 { return s.board.memory.rate }),
		memoryLoad:  medianOf(aroundGood, func(s *surroundings) float64 { return s.board.memoryLoad }),
		hasGood:     len(aroundGood) >= leastGood,
		last:        last,
	}
	known := make([]usual.Pace, 0, len(aroundGood))
	for counter := range n.rise {
		known = known[:0]
		for i := range aroundGood {
			if pace := aroundGood[i].board.rise[counter]; pace >= 0 {
				known = append(known, pace)
			}
		}
		n.rise[counter] = usual.Steady(known)
	}
	return n
}

// lastGood has the boards around the latest good frames. What is usual changes within a run: a robot is unplugged
// from its charger, or begins heavier work.
type lastGood struct {
	boards [8]board
	added  int
}

func (l *lastGood) add(b *board) {
	l.boards[l.added%len(l.boards)] = *b
	l.added++
}

// all returns them in no order, or none if they are too few.
func (l *lastGood) all() readings {
	if l.added < leastGood {
		return nil
	}
	return l.boards[:min(l.added, len(l.boards))]
}

// discount takes out of the board around a frame what good frames share.
func (n *normalBoard) discount(b *board) {
	if usual.HasSagged(b.volts, b.usualVolts) {
		b.usualVolts = lowest(b.usualVolts, medianOf(n.last.all(), func(good *board) float64 { return good.volts }))
	}
	for counter, pace := range b.rise {
		if pace <= 0 {
			b.overCurrent.pace = max(b.overCurrent.pace, pace)
			continue
		}
		steady := b.riseBeside[counter]
		if n.hasGood {
			steady = max(n.rise[counter], n.last.all().steadyRise(counter))
		}
		b.overCurrent.pace = max(b.overCurrent.pace, 0)
		if pace.StandsOut(steady) && pace > b.overCurrent.pace {
			b.overCurrent = burst{pace, steady}
		}
	}
}

// usualMemoryLoad is the higher of that in all good frames, and that in the latest.
func (n *normalBoard) usualMemoryLoad() float64 {
	return max(n.memoryLoad, medianOf(n.last.all(), func(good *board) float64 { return good.memoryLoad }))
}
