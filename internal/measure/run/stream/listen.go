package stream

import "time"

const (
	// A stream has gained on the host's clock once its lead has grown by so much.
	leastGain = 20 * time.Millisecond
	// One that has stopped gaining for a time within these bounds is live.
	shortestSettling = 250 * time.Millisecond
	longestSettling  = 2 * time.Second
	// longestListening is how long a stream must go on gaining, if that fills no queue, to be a recording.
	longestListening = 3 * time.Second
)

// A listener tells a recording from a live source by its first deliveries. Both may begin ahead of the host's clock,
// since a camera has events in its buffers. But a camera then keeps time, and a recording goes on gaining.
type listener struct {
	deliveries int
	firstTime  int64 // of its events
	// These are arrivals.
	first, latest, gainedAt time.Duration

	lead   time.Duration // as of gainedAt
	waited time.Duration
	// sinceFirst is the camera's time from the end of the first delivery to that of the latest.
	sinceFirst time.Duration
	firstEnd   int64
}

func (l *listener) add(d *delivery) {
	l.latest = d.arrival
	if l.deliveries > 0 {
		l.waited += d.waited
	}
	if len(d.events) == 0 {
		return
	}
	newest := d.events[len(d.events)-1].T
	if l.deliveries == 0 {
		l.firstTime = d.events[0].T
		l.firstEnd = newest
		l.first = d.arrival
	}
	l.sinceFirst = span(newest - l.firstEnd)
	lead := span(newest-l.firstTime) - (d.arrival - l.first)
	if l.deliveries == 0 || lead >= l.lead+leastGain {
		l.lead = lead
		l.gainedAt = d.arrival
	}
	l.deliveries++
}

// kindAt returns the kind, if it is known once nothing more has arrived by now, after waiting so long for it.
func (l *listener) kindAt(now, waiting time.Duration) Kind {
	// A converter that writes a recording in large parts may take long over each.
	settling := min(max(l.lead/2, shortestSettling), longestSettling)
	switch {
	case l.deliveries == 0:
		return Auto
	case now-l.gainedAt >= settling && !isBusy(l.waited+waiting, now-l.first):
		return Live
	case now-l.first >= longestListening:
		return Recorded
	}
	return Auto
}

// kindWhenFull is for a stream that has filled the queue.
func (l *listener) kindWhenFull() Kind {
	stillGains := l.gainedAt-l.first > (l.latest-l.first)/2
	if stillGains || isBusy(l.waited, l.latest-l.first) {
		return Recorded
	}
	return Live
}

// kindAtEnd is for a stream that has ended.
func (l *listener) kindAtEnd() Kind {
	// A saturated camera keeps the decoder busy too, but its few deliveries take as long as their events did.
	took := l.latest - l.first
	keptTime := (l.sinceFirst - took).Abs() <= took/2
	if l.deliveries <= 1 || l.gainedAt > l.first || isBusy(l.waited, took) && !keptTime {
		return Recorded
	}
	return Live
}

// isBusy reports whether a stream came about as fast as it was read. A dense recording may do that, and yet not gain.
func isBusy(waited, all time.Duration) bool { return 10*waited <= all }
