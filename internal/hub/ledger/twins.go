package ledger

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"
)

// Twins are the boards that came after the first of their name, such as those flashed from one image. The
// key is a serial number, or for a board without one of its own, the start of a boot id. They are only read.
type Twins map[string]*Board

// mostTwins bounds what the holder of one name can make a hub keep. Further boards count with the first.
const mostTwins = 1000

// ByRun returns the twin of each run that is in a twin's record.
func (twins Twins) ByRun() map[string]string {
	holders := map[string]string{}
	for twin, b := range twins {
		for _, r := range b.Runs {
			holders[r.ID] = twin
		}
	}
	return holders
}

// find returns the first twin, in the order of their keys, of which something holds.
func (twins Twins) find(holds func(*Board) bool) string {
	for _, twin := range slices.Sorted(maps.Keys(twins)) {
		if holds(twins[twin]) {
			return twin
		}
	}
	return ""
}

var notPlain = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// plainID makes a board's text fit for a key, a URL and a label.
func plainID(text string) string {
	const longest = 64
	return notPlain.ReplaceAllString(text[:min(len(text), longest)], "_")
}

// PassOn takes the place of [Board.Add] for a run that is a twin's. It returns that twin, and all that is
// known of the run. What the board had counted of it, before that could be known, leaves its totals.
// For a run of the board's own, it changes nothing and returns no twin.
func (b *Board) PassOn(account Run, twins Twins) (twin string, whole Run) {
	run := b.Find(account.ID)
	whole = run.advance(account)
	twin = whole.Twin
	if twin == "" {
		twin = b.twinOf(whole, twins)
		if twin == "" || twins[twin] == nil && len(twins) >= mostTwins {
			return "", Run{}
		}
		b.giveUp(run, twin)
	}
	*run = whole
	run.Twin = twin
	whole.Twin = ""
	return twin, whole
}

func (b *Board) giveUp(run *Run, twin string) {
	run.Twin = twin
	b.Total.Frames -= run.Counted.Frames
	b.Total.Misses -= run.Counted.Misses
	b.Total.Missing -= run.Counted.Missing
	b.Withdrawn = max(b.Withdrawn-run.withdrawn(), 0)
	for _, id := range []*string{&b.Latest, &b.WithFrames, &b.Agent, &b.Displaced} {
		if *id == run.ID {
			*id = ""
		}
	}
	for _, r := range b.Runs {
		if r.Twin == "" {
			b.rank(r)
		}
	}
}

// MakerOf returns the twin that has been given such runs, or else an empty string.
func (b *Board) MakerOf(about *About, twins Twins) string {
	twin := cmp.Or(b.twinOf(Run{About: about}, twins), bootTwin(about.Boot))
	if twins[twin] == nil {
		return ""
	}
	return twin
}

// bootTwin names a twin that is known only by its boot.
func bootTwin(boot string) string {
	const shown = 8 // as by jetlag remote
	boot = plainID(boot)
	return boot[:min(len(boot), shown)]
}

// twinOf returns an empty string unless a run is known to be another board's.
func (b *Board) twinOf(r Run, twins Twins) string {
	if r.About == nil {
		return ""
	}
	if serial := r.About.Serial; serial != "" && serial != b.Serial {
		known := twins.find(func(twin *Board) bool { return twin.Serial == serial })
		if known != "" || b.Serial != "" {
			return cmp.Or(known, serial)
		}
	}
	if twin := b.twinOfBoot(r, twins); twin != "" {
		return twin
	}
	// One board is never up in two boots at once. After a reboot, the old boot only has a backlog.
	for _, other := range b.Runs {
		if r.wasLiveBeside(other) && b.twinOfBoot(other, twins) == "" && b.comesAfter(r, other) {
			return bootTwin(r.boot())
		}
	}
	return ""
}

// twinOfBoot returns the twin that has been given any run of the same boot.
func (b *Board) twinOfBoot(r Run, twins Twins) string {
	for _, other := range b.Runs {
		if other.Twin != "" && other.sameBoot(r) {
			return other.Twin
		}
	}
	return twins.find(func(twin *Board) bool { return slices.ContainsFunc(twin.Runs, r.sameBoot) })
}

// comesAfter says which of two boots leaves: the one without the board's serial number, or else the one heard later.
func (b *Board) comesAfter(r, other Run) bool {
	if r.About.Serial != other.About.Serial {
		return r.About.Serial == ""
	}
	return cmp.Or(b.bootHeardAt(r).Compare(b.bootHeardAt(other)), cmp.Compare(r.boot(), other.boot())) > 0
}

func (b *Board) bootHeardAt(r Run) time.Time {
	first := r.FirstSeen
	for _, other := range b.Runs {
		if other.sameBoot(r) && other.FirstSeen.Before(first) {
			first = other.FirstSeen
		}
	}
	return first
}

// Steady is the standing since which a run's standings have come at the very pace at which they were made.
type Steady struct {
	HeardAt time.Time `json:"heard_at"`
	AtUS    int64     `json:"at_us"`
	Steps   int       `json:"steps"` // how many have come since
}

// following returns a standing that knows whether it has kept the pace of the one before.
func (s Standing) following(before *Standing) Standing {
	const tolerance = 400 * time.Millisecond
	s.Steady = before.Steady
	if s.Steady.Steps == 0 {
		s.Steady = Steady{HeardAt: before.HeardAt, AtUS: before.AtUS}
	}
	s.Steady.Steps++
	made := time.Duration(s.AtUS-s.Steady.AtUS) * time.Microsecond
	if (s.HeardAt.Sub(s.Steady.HeardAt) - made).Abs() > tolerance {
		s.Steady = Steady{}
	}
	return s
}

// wasLiveBeside reports whether two runs of different boots kept their pace during the same seconds.
func (r Run) wasLiveBeside(other Run) bool {
	const leastOverlap = 2 * time.Second
	if !r.isSteady() || !other.isSteady() || r.sameBoot(other) {
		return false
	}
	from := later(r.Standing.Steady.HeardAt, other.Standing.Steady.HeardAt)
	return min(r.Standing.HeardAt.Sub(from), other.Standing.HeardAt.Sub(from)) >= leastOverlap
}

// isSteady asks for two steps, since a backlog that stalls may take one at the right pace by chance.
func (r Run) isSteady() bool {
	return r.boot() != "" && r.Standing != nil && r.Standing.Steady.Steps >= 2
}
