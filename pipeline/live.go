package pipeline

import "time"

// LiveSource is a [Source] whose frames go on filling until they are due, as a camera's do.
type LiveSource interface {
	Source
	// TopUp is called once the frame that Next gave is due, and returns it with what has arrived since.
	// It must not wait: its time is part of the frame's.
	TopUp(in Input, due time.Duration) Input
}

// longestJoin is half of the offsets that an [Event] can hold, which leaves the rest to a part's own events.
const longestJoin = 1 << 29

// CanJoin reports whether the frame has room for a later part with this start and so many events.
func (in *Input) CanJoin(start int64, events int) bool {
	return len(in.Events) == 0 || len(in.Events)+events <= MaxEvents && start-in.Start < longestJoin
}

// Join appends a later part that [Input.CanJoin] allows. Each event keeps its time. A frame with no events takes the
// part's start. The part's events may already lie where they are to go.
func (in *Input) Join(part Input) {
	if len(in.Events) == 0 {
		in.Start = part.Start
	}
	in.Excess += part.Excess
	first := len(in.Events)
	in.Events = append(in.Events, part.Events...)
	if part.Start == in.Start {
		return
	}
	shift := int32(part.Start-in.Start) << 1 // The polarity is in the lowest bit.
	joined := in.Events[first:]
	for i := range joined {
		joined[i].stamp += shift
	}
}
