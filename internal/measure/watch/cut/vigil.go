package cut

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// This file follows a thread that hands a frame its input, and is still awake when the result comes. It may have gone
// on with work of its own meanwhile, or spun, and then takes the result with no call.

// A feeding is when a thread was given an input. Its time is zero if no other thread can have done that.
type feeding struct {
	at time.Duration
	by int // or zero if it read the input or was started for it, so that only the time can tell
}

func feedingIn(wait *event) feeding {
	if wait.Waker == 0 && wait.On != record.BlockedRead && wait.Kind != calls.Birth {
		return feeding{}
	}
	return feeding{wait.End, wait.Waker}
}

// A vigil is not begun anew within its first millisecond, and the thread that it wakes takes a while.
const longestFeeding = 3 * time.Millisecond

// A vigil is a time for which a thread stayed awake after it had handed something over.
type vigil struct {
	thread *calls.Thread
	stretch
}

// vigils are in the order of their starts.
type vigils []vigil

func (all *vigils) add(spell *calls.Call) {
	old := max(all.before(spell.Start-3*slowLearning), len(*all)-mostSequels)
	*all = (*all)[old:]
	*all = slices.Insert(*all, all.before(spell.Start), vigil{spell.Thread, stretch{spell.Start, spell.End}})
}

func (all *vigils) before(at time.Duration) int {
	byStart := func(v vigil, at time.Duration) int { return cmp.Compare(v.from, at) }
	n, _ := slices.BinarySearchFunc(*all, at, byStart)
	return n
}

// over returns the vigil that began with a frame's input as a sequel, or nil. Once its thread has handed over the next
// input, it is taken to have done with this one.
func (all *vigils) over(r, next *result) *sequel {
	var last *sequel
	for i := all.before(r.feeding.at - longestFeeding); i < all.before(r.feeding.at); i++ {
		if v := (*all)[i]; r.feeding.by == 0 || r.feeding.by == v.thread.TID {
			last = longer(last, &sequel{reach: all.endOf(i, next.due-longestFeeding), reachedBy: v.thread})
		}
	}
	return last
}

// endOf joins the vigil at i to those that go on with it, and begin before a time.
func (all *vigils) endOf(i int, before time.Duration) time.Duration {
	joined := (*all)[i]
	for _, v := range (*all)[i+1:] {
		if v.from > joined.to || v.from > before {
			break
		}
		if v.thread.TID == joined.thread.TID {
			joined.to = v.to
		}
	}
	return joined.to
}
