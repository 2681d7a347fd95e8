package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
	"jetlag/internal/testkit/rosrobot"
)

const rosBudget = 14 * time.Millisecond

type rosCase struct {
	name  string
	stack rosrobot.Stack
}

// rosCases have about a millisecond of work in each node and on the fake GPU, and one image in 25 is held up in one.
func rosCases() []rosCase {
	const ms = time.Millisecond
	const detector, planner, controller = rosrobot.Detector, rosrobot.Planner, rosrobot.Controller
	all := []rosrobot.Node{rosrobot.Camera, detector, planner, controller}
	with := func(s rosrobot.Stack) rosrobot.Stack {
		s.Messages = 1000
		s.Period = 12 * ms
		s.GPU = ms
		s.Work = map[rosrobot.Node]time.Duration{detector: ms, planner: ms, controller: ms}
		s.Faults = 40
		s.FaultDelay = 13 * ms
		return s
	}
	// rclpy's executors take some milliseconds for each image themselves, and would not keep up.
	inPython := func(s rosrobot.Stack) rosrobot.Stack {
		s = with(s)
		s.Python = all
		s.Period = 24 * ms
		s.Work = nil
		return s
	}
	overflowing := with(rosrobot.Stack{Apart: true, Depth: 1})
	overflowing.FaultDelay = 40 * ms
	return []rosCase{
		{"C++, apart", with(rosrobot.Stack{Apart: true})},
		{"C++, composed", with(rosrobot.Stack{IntraProcess: true})},
		{"C++, composed, 3 threads", with(rosrobot.Stack{IntraProcess: true, Threads: 3})},
		{"Python, apart", inPython(rosrobot.Stack{Apart: true})},
		{"Python, together, 3 threads", inPython(rosrobot.Stack{Threads: 3})},
		{"queues overflow", overflowing},
		{"a node dies", with(rosrobot.Stack{Apart: true, DiesAfter: map[rosrobot.Node]int{planner: 700}})},
	}
}

func installedROS() ([]rosrobot.Distribution, error) {
	if found := rosrobot.Find(); len(found) > 0 {
		return found, nil
	}
	return nil, errors.New("no ROS 2 is in $JETLAG_ROS, or else in /opt/ros")
}

// ros holds what watch makes of a robot on real ROS 2 against the robot's own account.
func (b *bench) ros() error {
	distributions, err := installedROS()
	if err != nil {
		return err
	}
	fmt.Printf("\nfour nodes on real ROS 2, with a budget of %v\n", rosBudget)
	for _, ros := range distributions {
		for _, c := range rosCases() {
			if len(c.stack.Python) > 0 && !ros.HasPython() {
				continue
			}
			account, err := b.runRobot(ros, c.stack, true)
			if err != nil {
				return err
			}
			images, err := account.Compare(b.runFile())
			if err != nil {
				return err
			}
			fmt.Printf("%-7s %-28s %s\n", ros.Name, c.name, b.judgeImages(images))
		}
	}
	return nil
}

func (b *bench) runRobot(ros rosrobot.Distribution, stack rosrobot.Stack, watched bool) (rosrobot.Account, error) {
	dir, err := os.MkdirTemp(b.dir, "robot")
	if err != nil {
		return nil, err
	}
	run, err := ros.PrepareIn(dir, stack)
	if err != nil {
		return nil, err
	}
	budgets := filepath.Join(dir, "robot.toml")
	if err := os.WriteFile(budgets, []byte(rosrobot.Budgets(rosBudget)), 0o600); err != nil {
		return nil, err
	}
	args := run.Args()
	if watched {
		watch := b.command("watch --agent=false --warmup 0 --force --out", b.runFile(), "--budgets", budgets, "--")
		args = run.Args(watch.Args...)
	}
	if _, err := output(exec.Command(args[0], args[1:]...)); err != nil {
		return nil, err
	}
	return run.ReadAccount()
}

func (b *bench) judgeImages(images []rosrobot.Compared) string {
	var own, measured []float64
	var wrong, ownMisses, otherVerdicts, planted, rightHop int
	for _, image := range images {
		if image.Wrong || image.Linked && !image.Arrived {
			wrong++
		}
		if image.Linked {
			measured = append(measured, record.Microseconds(image.Measured))
		}
		if !image.Arrived {
			continue
		}
		own = append(own, record.Microseconds(image.Latency))
		missed := image.Latency > rosBudget
		if missed {
			ownMisses++
		}
		// The two read the clock some instructions apart.
		isClear := (image.Latency - rosBudget).Abs() > rosBudget/100
		if isClear && missed != (image.ChargedTo != "") {
			otherVerdicts++
		}
		if missed && image.DelayedIn != "" {
			planted++
			if image.ChargedTo == image.DelayedIn {
				rightHop++
			}
		}
	}
	slices.Sort(own)
	slices.Sort(measured)
	apart := func(permille int64) string {
		percent := 100 * (stats.Percentile(measured, permille)/stats.Percentile(own, permille) - 1)
		return b.check(math.Abs(percent) <= 2, "%+.2f%%", percent)
	}
	return fmt.Sprintf("%s; p50 %s, p99 %s; %s; %s",
		b.check(1000*len(measured) >= 999*len(own) && wrong == 0,
			"%d of %d linked, %d wrongly", len(measured), len(own), wrong),
		apart(500), apart(990),
		b.check(otherVerdicts == 0, "%d misses, %d judged otherwise", ownMisses, otherVerdicts),
		b.check(10*rightHop >= 9*planted, "%d of %d planted in the right hop", rightHop, planted))
}

// rosCost measures what watching adds to the robot's own median latency, with no work in its nodes.
func (b *bench) rosCost() error {
	const hops = 3
	distributions, err := installedROS()
	if err != nil {
		return err
	}
	cases := []rosCase{{"apart", rosrobot.Stack{Apart: true}}, {"composed", rosrobot.Stack{IntraProcess: true}}}
	for _, ros := range distributions {
		for _, c := range cases {
			c.stack.Messages = 300
			c.stack.Period = 2 * time.Millisecond
			run := func(watched bool) starter {
				return atOnce(func() ([]float64, error) {
					account, err := b.runRobot(ros, c.stack, watched)
					if err != nil {
						return nil, err
					}
					var latencies []float64
					for _, m := range account.Messages() {
						if m.Arrived {
							latencies = append(latencies, record.Microseconds(m.Latency))
						}
					}
					return []float64{median(latencies)}, nil
				})
			}
			title := fmt.Sprintf("%s, %s: p50 over %d hops", ros.Name, c.name, hops)
			err := b.onOff([]string{title}, 1, variant{name: "alone", start: run(false)},
				variant{name: "watched", start: run(true), calls: hops, mostNS: 5000})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// rosScale measures jetlag's own process beside 25 robots of four nodes on the fake, each at 100 Hz.
func (b *bench) rosScale() error {
	const robots, period, settle, measure = 25, 10 * time.Millisecond, 20 * time.Second, 90 * time.Second
	stack := rosrobot.Stack{Period: period, Messages: int((settle + measure + 5*time.Second) / period)}
	script := ""
	for i := range robots {
		dir, err := os.MkdirTemp(b.dir, "robot")
		if err != nil {
			return err
		}
		run, err := rosrobot.Fakes()[0].PrepareIn(dir, stack)
		if err != nil {
			return err
		}
		script += fmt.Sprintf("FAKEROS_NAMESPACE=/robot%d bash '%s' &\n", i, run.Script)
	}
	script += "wait"
	watch, err := startService(b.command("watch --agent=false --force --out", b.runFile(), "--", "sh", "-c", script))
	if err != nil {
		return err
	}
	defer watch.stop()
	time.Sleep(settle)
	samples, err := watch.sampleFor(measure)
	if err == nil {
		err = watch.command.Wait()
	}
	if err != nil {
		return err
	}
	s, err := summaryOf[analysis.Summary](b.command("report --json", b.runFile()))
	if err != nil {
		return err
	}
	var arrived int64
	for _, c := range s.Chains {
		arrived += c.Frames
	}
	sent := int64(robots * stack.Messages)
	fmt.Printf("\n100 nodes and 10,000 messages a second on the fake: %s; %s\n",
		b.describeUsage(samples, measure, 10, 60),
		b.check(100*arrived >= 99*sent, "%d of %d images followed, in %d chains", arrived, sent, len(s.Chains)))
	return nil
}
