package pipeline

import "testing"

func TestJoinedEventsKeepTheirTimes(t *testing.T) {
	var in Input
	in.Join(Input{Start: 5000, Events: []Event{NewEvent(1, 2, true, 7)}})
	in.Join(Input{Start: 8000, Events: []Event{NewEvent(3, 4, false, -2), NewEvent(5, 6, true, 999)}, Excess: 4})
	for i, want := range []int64{5007, 7998, 8999} {
		if e := in.Events[i]; in.Start+e.Offset() != want || e.On() != (i != 1) || in.Excess != 4 {
			t.Errorf("event %d of %+v is not at %d", i, in, want)
		}
	}
	const hour = 3600e6
	if !in.CanJoin(9000, MaxEvents-3) || in.CanJoin(9000, MaxEvents-2) || in.CanJoin(hour, 1) {
		t.Error("a frame has room for MaxEvents, within the offsets that an event can hold")
	}
}
