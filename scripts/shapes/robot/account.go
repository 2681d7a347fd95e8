package robot

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"
)

// Log is what a program wrote down of its run.
type Log struct {
	Ending        string // finished, hung or crashed
	First, Second []Frame
}

// Frame has the times of one frame, on the monotonic clock.
type Frame struct {
	Slot       int // counts the inputs, those that never came too
	Due, Taken time.Duration
	Done       time.Duration // when its result had been used; zero if it never was
}

// ReadLog reads the file that [LogArgument] named.
func ReadLog(path string) (Log, error) {
	var log Log
	text, err := os.ReadFile(path)
	if err != nil {
		return log, err
	}
	return log, json.Unmarshal(text, &log)
}

// Account is a pipeline's figures, without its start-up.
type Account struct {
	Frames, Misses, Missing int
	P50                     time.Duration
}

func (a Account) String() string {
	p50 := a.P50.Round(10 * time.Microsecond)
	return fmt.Sprintf("%d frames, p50 %v, %d misses, %d missing", a.Frames, p50, a.Misses, a.Missing)
}

// BadPercent is the share of inputs that were served late, or not at all.
func (a Account) BadPercent() float64 {
	return 100 * float64(a.Misses+a.Missing) / float64(max(a.Frames+a.Missing, 1))
}

// Accounts returns the figures of the first pipeline and of the second. A hang counts as one frame, which missed.
func (s Shape) Accounts(log Log) (first, second Account) {
	frames := log.First
	if s.Start == "slow-first" {
		frames = s.afterSlowStart(frames)
	}
	first = s.account(frames)
	if log.Ending == "hung" {
		first.Frames++
		first.Misses++
	}
	return first, s.account(log.Second)
}

// began returns the time from which a frame's latency counts.
func (s Shape) began(f Frame) time.Duration {
	if s.GivesPeriod {
		return min(f.Due, f.Taken)
	}
	return f.Taken
}

// afterSlowStart leaves out the first frame, those that began during it, and the backlog that it caused.
func (s Shape) afterSlowStart(frames []Frame) []Frame {
	for i, f := range frames {
		if s.began(f) >= frames[0].Done && f.Taken-s.began(f) < s.Period/4 {
			return frames[i:]
		}
	}
	return frames
}

func (s Shape) account(frames []Frame) Account {
	var a Account
	var latencies []time.Duration
	for i, f := range frames {
		if i > 0 {
			a.Missing += f.Slot - frames[i-1].Slot - 1
		}
		if f.Done == 0 {
			continue
		}
		latency := f.Done - s.began(f)
		latencies = append(latencies, latency)
		if latency > s.Budget {
			a.Misses++
		}
	}
	a.Frames = len(latencies)
	if a.Frames > 0 {
		slices.Sort(latencies)
		a.P50 = latencies[(a.Frames-1)/2]
	}
	return a
}

// Matches reports whether other figures have this account's frames within 5%, its p50 within 10%, and its misses.
func (a Account) Matches(other Account) bool {
	return 20*apart(a.Frames, other.Frames) <= a.Frames &&
		10*apart(a.P50, other.P50) <= a.P50 &&
		CountsAgree(a.Misses, other.Misses)
}

// CountsAgree reports whether a count of bad frames is within 3 of the true one, or within 15%.
func CountsAgree(truth, found int) bool {
	return apart(truth, found) <= 3 || 100*apart(truth, found) <= 15*truth
}

func apart[T int | time.Duration](a, b T) T { return max(a-b, b-a) }
