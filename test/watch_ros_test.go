package test

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"jetlag/internal/testkit/rosrobot"
)

type chainSummary struct {
	Name, From, To                       string
	Frames, Misses, Superseded, Unlinked int
	Latency                              map[string]struct{ Count, P50 float64 } `json:"latency_us"`
	Hops                                 []struct {
		Name, Pipeline string
		Assumed        bool
		Lost           int
		Latency        map[string]struct{ P50 float64 } `json:"latency_us"`
	}
}

type robotSummary struct {
	Verdict   string
	Doubts    []struct{ ID, Text string }
	Dropped   int `json:"dropped_calls"`
	Chains    []chainSummary
	Pipelines []struct {
		Name   string
		Frames int
	}
}

// A watchedRobot is a finished run, by the robot's own account and by jetlag's.
type watchedRobot struct {
	*testing.T
	robotSummary
	chain   chainSummary
	account rosrobot.Account
	images  []rosrobot.Compared
}

type robotCase struct {
	name  string
	stack rosrobot.Stack
	check func(*watchedRobot)
}

const (
	robotBudget = 50 * time.Millisecond
	robotFault  = 70 * time.Millisecond
)

func robotCases() []robotCase {
	type stack = rosrobot.Stack
	type nodes = []rosrobot.Node
	const detector, planner, controller = rosrobot.Detector, rosrobot.Planner, rosrobot.Controller
	all := nodes{rosrobot.Camera, detector, planner, controller}
	// The planner takes as long for one image as the camera for three.
	slowPlanner := map[rosrobot.Node]time.Duration{planner: 15 * time.Millisecond}
	const fast = 5 * time.Millisecond
	return []robotCase{
		{"apart", stack{Apart: true, GPU: 2 * time.Millisecond}, hasGPUTimeAndAge},
		{"composed", stack{}, nil},
		{"composed, within the process", stack{IntraProcess: true}, nil},
		{"composed, on threads", stack{IntraProcess: true, Threads: 3, GPU: time.Millisecond}, nil},
		{"python, apart", stack{Apart: true, Python: all, GPU: 2 * time.Millisecond}, hasGPUTimeAndAge},
		{"python, on threads", stack{Python: all, Threads: 3}, nil},
		{
			"a timer uses the latest input",
			stack{IntraProcess: true, ControllerPeriod: 45 * time.Millisecond},
			passesOver,
		},
		{"a timer in python", stack{Python: all[2:], ControllerPeriod: 45 * time.Millisecond}, passesOver},
		{
			"fan-out within and beyond the process, and fan-in",
			stack{IntraProcess: true, Viewer: true, Together: []nodes{{rosrobot.Viewer}}, LidarPeriod: 3 * fast},
			findsTheLidarsChain,
		},
		{"two publishers of a topic", stack{IntraProcess: true, LidarPeriod: 3 * fast, LidarTopic: "/detections"}, nil},
		{"a queue overflows", stack{Apart: true, Period: fast, Depth: 2, Work: slowPlanner}, losesInThePlanner},
		{
			"a queue overflows within the process",
			stack{IntraProcess: true, Threads: 3, Period: fast, Depth: 2, Work: slowPlanner},
			losesInThePlanner,
		},
		{"a node dies", stack{Apart: true, DiesAfter: map[rosrobot.Node]int{planner: 10}}, losesInThePlanner},
		{
			"planted faults",
			stack{
				Apart: true, GPU: time.Millisecond, Period: 2 * robotBudget,
				Messages: 16, Faults: 6, FaultDelay: robotFault,
			},
			chargesTheFaultyHop,
		},
	}
}

func TestWatchFollowsARobotOnFakeROS(t *testing.T) {
	t.Parallel()
	followRobots(t, rosrobot.Fakes())
}

func TestWatchFollowsARobotOnRealROS(t *testing.T) {
	t.Parallel()
	followRobots(t, rosrobot.Installed(t))
}

// The robots mostly sleep, so more run at once than t.Parallel would allow.
func followRobots(t *testing.T, distributions []rosrobot.Distribution) {
	var group errgroup.Group
	group.SetLimit(6)
	for _, c := range robotCases() {
		for _, ros := range distributions {
			group.Go(func() error {
				t.Run(ros.Name+"/"+c.name, func(t *testing.T) {
					r := watchRobot(t, ros, c.stack)
					r.linksEachImage()
					r.hasAFrameForEachCallback()
					if c.check != nil {
						c.check(r)
					}
				})
				return nil
			})
		}
	}
	_ = group.Wait() // each failure is a subtest's
}

func watchRobot(t *testing.T, ros rosrobot.Distribution, stack rosrobot.Stack) *watchedRobot {
	run := ros.Prepare(t, stack)
	d := newDeveloper(t)
	d.write("robot.toml", rosrobot.Budgets(robotBudget))
	args := run.Args(binary, "watch", "--budgets", "robot.toml", "--warmup", "0", "--json", "--out", "r", "--")
	watch := d.runs(args[0], args[1:]...)
	r := &watchedRobot{T: t, robotSummary: decode[robotSummary](watch), account: run.Account(t)}
	if len(r.Chains) == 0 || r.Dropped > 0 || len(r.Doubts) > 0 && len(stack.DiesAfter) == 0 {
		t.Fatalf("%+v\n%s", r.robotSummary, &watch.stderr)
	}
	r.chain = r.Chains[0]
	r.images = must(r.account.Compare(d.path("r")))
	return r
}

func (r *watchedRobot) count(holds func(rosrobot.Compared) bool) (n int) {
	for _, image := range r.images {
		if holds(image) {
			n++
		}
	}
	return n
}

func hasArrived(image rosrobot.Compared) bool { return image.Arrived }

func (r *watchedRobot) linksEachImage() {
	for _, image := range r.images {
		if image.Wrong || image.Linked != image.Arrived || (image.ChargedTo != "") != (image.Measured > robotBudget) {
			r.Errorf("%+v", image)
		}
	}
	arrived := r.count(hasArrived)
	misses := r.count(func(image rosrobot.Compared) bool { return image.Measured > robotBudget })
	if arrived == 0 || r.chain.Frames != arrived || r.chain.Misses != misses || r.chain.Unlinked > 0 {
		r.Fatalf("%d images arrived, of which %d missed, but: %+v", arrived, misses, r.chain)
	}

	// Those before the first and after the last may be the start-up and the shutdown.
	gone := len(r.images) - arrived
	between := r.images[slices.IndexFunc(r.images, hasArrived):]
	for !between[len(between)-1].Arrived {
		between = between[:len(between)-1]
	}
	counted := r.chain.Superseded
	for _, hop := range r.chain.Hops {
		counted += hop.Lost
	}
	if counted < len(between)-arrived || counted > gone {
		r.Errorf("%d to %d images led to no command, but: %+v", len(between)-arrived, gone, r.chain)
	}
}

func (r *watchedRobot) hasAFrameForEachCallback() {
	frames := map[string]int{}
	for _, p := range r.Pipelines {
		frames[p.Name] = p.Frames
	}
	want := map[string]int{
		"/camera":   len(r.account.Of(rosrobot.Camera, rosrobot.TickEnd)),
		"/detector": len(r.account.Of(rosrobot.Detector, rosrobot.End)),
	}
	if ticks := len(r.account.Of(rosrobot.Controller, rosrobot.TickEnd)); ticks > 0 {
		want["/controller:timer"] = ticks
		want["/controller:/path"] = len(r.account.Of(rosrobot.Controller, rosrobot.End))
	}
	for name, callbacks := range want {
		// rclpy's pool may call a timer once more as it is canceled, which the robot leaves out of its account.
		if extra := frames[name] - callbacks; extra != 0 && (extra != 1 || name != "/camera") {
			r.Errorf("%s ran %d callbacks, but the frames are %v", name, callbacks, frames)
		}
	}
}

func hasGPUTimeAndAge(r *watchedRobot) {
	for _, hop := range r.chain.Hops {
		if (hop.Latency["gpu"].P50 > 0) != (hop.Name == "/detector") || hop.Pipeline != hop.Name || hop.Assumed {
			r.Errorf("%+v", hop)
		}
	}
	if aged := r.chain.Latency["age"].Count; int(aged) != r.chain.Frames {
		r.Errorf("%v of %d images have an age", aged, r.chain.Frames)
	}
}

func passesOver(r *watchedRobot) {
	for _, hop := range r.chain.Hops {
		if hop.Assumed != (hop.Name == "/controller") {
			r.Errorf("%+v", hop)
		}
	}
	if r.chain.Superseded == 0 {
		r.Errorf("%+v", r.chain)
	}
}

func findsTheLidarsChain(r *watchedRobot) {
	commands := slices.DeleteFunc(r.account.Of(rosrobot.Controller, rosrobot.Publish), func(e rosrobot.Event) bool {
		return e.Number < rosrobot.FirstScan
	})
	if len(r.Chains) != 2 || r.Chains[1].Name != "/scan -> /cmd_vel" || r.Chains[1].Frames != len(commands) {
		r.Errorf("%d scans led to a command, but: %+v", len(commands), r.Chains)
	}
}

func losesInThePlanner(r *watchedRobot) {
	if planner := r.chain.Hops[1]; planner.Name != "/planner" || planner.Lost == 0 {
		r.Errorf("%+v", r.chain)
	}
}

func chargesTheFaultyHop(r *watchedRobot) {
	for _, image := range r.images {
		// On a busy machine, some other hop may have grown by as much.
		isClear := image.DelayedIn != "" && image.Latency < robotFault*3/2
		if isClear && image.ChargedTo != image.DelayedIn {
			r.Errorf("%+v", image)
		}
	}
}
