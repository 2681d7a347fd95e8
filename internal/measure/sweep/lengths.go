package sweep

import (
	"cmp"
	"fmt"
	"time"

	"jetlag/internal/measure/sweep/search"
	"jetlag/internal/record"
)

// Pace is what is known of a workload's time before it has run.
type Pace struct {
	Settle time.Duration
	Length time.Duration // of a round, if the user has set it
	// Cycle is how long the input takes to show all that it has. No round that jetlag sizes is shorter.
	Cycle time.Duration
	Rate  float64 // in frames a second, or zero if only a round can tell
	Limit float64 // on the share of frames that miss
}

const (
	// startUp is about what a round takes besides settling and measuring.
	startUp = 500 * time.Millisecond
	// firstLook is the length of a round while the rate is not known.
	firstLook = 10 * time.Second
	// shortestRound is for the rounds that can pass a profile.
	shortestRound = 3 * time.Second
	// A power monitor needs shortestScreen. Beyond longestScreen, a slow pipeline makes do with fewer frames.
	shortestScreen, longestScreen = 2 * time.Second, time.Minute
)

// timeFor returns how long so many frames take.
func (p Pace) timeFor(frames int64) time.Duration {
	const longest = 30 * 24 * time.Hour
	if p.Rate <= 0 {
		return firstLook
	}
	seconds := min(float64(frames)/p.Rate, longest.Seconds())
	return time.Duration(seconds * float64(time.Second))
}

// round returns the length of one that is to have so many frames.
func (p Pace) round(frames int64) time.Duration {
	return cmp.Or(p.Length, max(p.timeFor(frames), shortestRound, p.Cycle))
}

// screen is like round, for one that cannot pass a profile.
func (p Pace) screen(frames int64) time.Duration {
	length := max(min(p.timeFor(frames), longestScreen), shortestScreen, p.Cycle)
	return min(length, cmp.Or(p.Length, length))
}

func (p Pace) of(t search.Trial) time.Duration {
	if t.Stage == record.StageConfirm {
		return p.round(t.Frames)
	}
	return p.screen(t.Frames)
}

// takes returns the time for so many rounds of one length.
func (p Pace) takes(rounds int, length time.Duration) time.Duration {
	const longest = 100 * 365 * 24 * time.Hour
	return time.Duration(min(float64(rounds)*float64(startUp+p.Settle+length), float64(longest)))
}

// confirming returns the time for so many rounds of a candidate, each with those of the two references.
func (p Pace) confirming(rounds int, frames int64) time.Duration {
	return p.takes(rounds, p.round(frames)) + p.takes(2*rounds, p.screen(search.ScreenFrames))
}

// timeLeft estimates what remains after so many rounds. For a search, those have all been screenings.
func (o Options) timeLeft(done int) time.Duration {
	if o.Space == nil {
		length := o.round(search.FramesToJudge(o.Limit) / int64(o.Rounds))
		return o.takes(max(len(o.Profiles)*o.Rounds-done, 1), length)
	}
	return o.searching(max(o.screenings()-done, 1), 1)
}

// screenings is how many a search usually has before its first candidate.
func (o Options) screenings() int {
	// The references come first. Each step of the memory then takes about three trials, and the CPU about six.
	return 2 + 3*max(len(o.Space.EMC), 1) + min(len(o.Space.CPU), 6)
}

// searching returns the time for so many screenings, and for the confirmation that is the nth chance to pass.
func (o Options) searching(screenings, n int) time.Duration {
	screening := o.takes(screenings, o.screen(search.ScreenFrames))
	return screening + o.confirming(o.Rounds, search.FramesToConfirm(o.Limit, n)/int64(o.Rounds))
}

// Forecast says how long the sweep will take, in a line.
func (o Options) Forecast() string {
	what := fmt.Sprintf("profiles: %d, rounds for each: %d", len(o.Profiles), o.Rounds)
	if o.Space != nil {
		what = fmt.Sprintf("a search among %d settings, and %d rounds to confirm the pick", o.settings(), o.Rounds)
	}
	if o.Rate > 0 || o.Length > 0 {
		return fmt.Sprintf("the sweep takes about %v (%s)", o.timeLeft(0).Round(time.Second), what)
	}
	const usualRate = 30
	o.Rate = usualRate
	return fmt.Sprintf("the sweep takes about %v if the program runs at %d Hz; its first round will tell (%s)",
		o.timeLeft(0).Round(time.Second), usualRate, what)
}

func (o Options) settings() int {
	return len(o.Space.GPU) * max(len(o.Space.EMC), 1) * max(len(o.Space.CPU), 1)
}
