package search

import (
	"cmp"
	"math"
	"slices"

	"jetlag/internal/record"
)

// A verdict passes a run with no miss once the limit allows for 3 of them, and one with a lone miss at 4.75.
const (
	// confirming leaves room for a rate that varies, yet passes only a clean run.
	// A setting whose misses are just at the limit has one once in 90 times.
	confirming = 4.5
	// named is for profiles that get no second look.
	named = 5
	// secondLook is how many times as long a confirmation gets if a few misses have left it unclear.
	secondLook = 3
)

// usualLimit sizes the rounds for a limit of zero, which no number of frames can prove.
const usualLimit = 0.001

// FramesToConfirm returns how many frames a candidate gets at a search's nth chance to pass, counted from 1.
// The limit is a share of the frames.
func FramesToConfirm(limit float64, n int) int64 { return framesFor(confirming*strictness(n), limit) }

// FramesToJudge returns how many frames a named profile gets.
func FramesToJudge(limit float64) int64 { return framesFor(named, limit) }

func framesFor(allowedMisses, limit float64) int64 {
	const most = 1e15
	return int64(min(math.Ceil(allowedMisses/cmp.Or(limit, usualLimit)), most))
}

// strictness returns what the limit is divided by at the nth chance to pass. The first has the verdict's own risk of
// 5%. A later one has 5% / (n × (n+1)), so that all of them together add at most half of that.
func strictness(n int) float64 {
	const risk = 0.05
	if n == 1 {
		return 1
	}
	return math.Log(risk/float64(n*(n+1))) / math.Log(risk)
}

// confirm reports whether a candidate passes on fresh frames.
func (s *search) confirm(candidate Setting) bool {
	var r Result
	for _, length := range []float64{1, secondLook} {
		s.attempts++
		strict := strictness(s.attempts)
		wanted := framesFor(confirming*strict*length, s.screened[candidate].Limit)
		for left := s.Rounds; left > 0; left-- {
			frames := max((wanted-r.Frames-1)/int64(left)+1, 1)
			r = s.amongReferences(Trial{
				Setting: candidate, Frames: frames, Stage: record.StageConfirm, Strictness: strict, RoundsLeft: left,
			})
			// Max has nothing dearer to give way to.
			isHopeless := r.OverLimit && r.Bad >= 3 && candidate != fastest
			if r.Failed || isHopeless || s.isOver {
				return false
			}
		}
		if r.Passed || s.FixedLength || r.Limit == 0 {
			break
		}
	}
	// If not even frames without a miss can pass, no dearer setting will.
	s.isOver = !r.Passed && r.Bad == 0
	return r.Passed
}

// amongReferences measures a candidate's round and a short one of each reference, so that drift falls on all alike.
func (s *search) amongReferences(own Trial) Result {
	settings := []Setting{own.Setting}
	for _, reference := range []Setting{fastest, governors} {
		if reference != own.Setting {
			settings = append(settings, reference)
		}
	}
	// The order turns, so that none always follows the same other.
	if own.RoundsLeft%2 == 0 {
		slices.Reverse(settings[1:])
	}
	var r Result
	for _, setting := range settings {
		if setting == own.Setting {
			r = s.measure(own)
		} else if !r.Failed {
			s.measure(Trial{
				Setting: setting, Frames: ScreenFrames, Stage: record.StageReference, RoundsLeft: own.RoundsLeft,
			})
		}
	}
	return r
}
