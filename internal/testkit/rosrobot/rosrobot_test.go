package rosrobot

import (
	"os/exec"
	"testing"
	"time"
)

// The viewer dies alone, so every image still reaches the controller. Load can only lengthen a latency.
func TestTheAccountHoldsWhatTheStackAsksFor(t *testing.T) {
	t.Parallel()
	for _, ros := range append(Fakes(), Find()...) {
		t.Run(ros.Name, func(t *testing.T) {
			t.Parallel()
			stack := Stack{
				Together:     [][]Node{{Viewer}},
				IntraProcess: true,
				Messages:     12,
				Depth:        20,
				Work:         map[Node]time.Duration{Planner: time.Millisecond},
				GPU:          2 * time.Millisecond,
				Viewer:       true,
				LidarPeriod:  60 * time.Millisecond,
				Faults:       5,
				FaultDelay:   10 * time.Millisecond,
				DiesAfter:    map[Node]int{Viewer: 3},
			}
			if ros.HasPython() {
				stack.Python = []Node{Planner}
			}
			account := run(t, ros, stack)
			faults := 0
			for _, m := range account.Messages() {
				least := 3 * time.Millisecond
				if m.DelayedIn != "" {
					least += 10 * time.Millisecond
					faults++
				}
				if !m.Arrived || m.Latency < least {
					t.Errorf("%+v should have arrived after at least %v", m, least)
				}
			}
			viewed := account.Of(Viewer, End)
			commands := account.Of(Controller, Publish)
			got := [...]int{len(account.Messages()), len(viewed), len(commands), faults}
			if want := [...]int{12, 3, 12 + 4, 5}; got != want {
				t.Errorf("images, those viewed, commands and faults: got %v, want %v", got, want)
			}
		})
	}
}

func run(t *testing.T, ros Distribution, stack Stack) Account {
	t.Helper()
	r := ros.Prepare(t, stack)
	args := r.Args()
	if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return r.Account(t)
}
