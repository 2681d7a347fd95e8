package perfetto

import "time"

// mostLanes bounds the work for each slice. No program has so many frames under way in one series.
const mostLanes = 64

// lanes are tracks that share a name. Slices that overlap without nesting need one each, or Perfetto drops them.
type lanes struct {
	*events
	group  int
	name   string
	tracks []track
	busy   []time.Duration // until when, for each track
}

// take returns a track that is free from one time to another.
func (l *lanes) take(from, to time.Duration) track {
	i := 0
	for i < len(l.busy) && i < mostLanes-1 && l.busy[i] > from {
		i++
	}
	if i == len(l.tracks) {
		l.tracks = append(l.tracks, l.newTrack(l.group, l.name))
		l.busy = append(l.busy, 0)
	}
	l.busy[i] = to
	return l.tracks[i]
}

// mark draws an instant.
func (l *lanes) mark(name string, at time.Duration, args ...arg) {
	l.instant(l.take(at, 0), name, at, args...)
}
