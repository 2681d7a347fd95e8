package test

import (
	"flag"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/scripts/shapes/robot"
)

var boardPackageDir = flag.String("virtual-board", "", "install the arm64 package from this folder on a virtual board")

const (
	agentUnit = "jetlag-agent"
	watchdog  = 10 * time.Second // of every unit; the agent's own minute would only make the test longer

	// After its first 24, one frame in eight stalls on the GPU.
	servicePeriod = 200 * time.Millisecond
	serviceBudget = 100 * time.Millisecond
	serviceStall  = 140 * time.Millisecond
)

const robotUnit = `[Unit]
Before=jetlag-agent.service
[Service]
Type=notify
ExecStart=%s
WatchdogSec=%v
Restart=on-failure
User=robot
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
NoNewPrivileges=yes
StateDirectory=robot
[Install]
WantedBy=multi-user.target
`

// bootWithThePackage returns a board that has jetlag, and the units robot and watched. None of them runs.
func bootWithThePackage(t *testing.T) *virtualBoard {
	if *boardPackageDir == "" {
		t.Skip("make test-board runs it")
	}
	debs := must(filepath.Glob(filepath.Join(*boardPackageDir, "jetlag_*_arm64.deb")))
	if len(debs) != 1 {
		t.Fatalf("want one package, and found %v", debs)
	}
	b := newVirtualBoard(t)
	b.runs("cp", debs[0], "root/root/jetlag.deb")
	b.runs("install", "-dm755", "root/opt/robot")
	must(robot.BuildWith("aarch64-linux-gnu-gcc", b.path("root/opt/robot")))
	b.runs("chmod", "-R", "a+rX", "root/opt", "root/orin")
	shape := robot.Plain(servicePeriod, time.Hour)
	shape.GPU = 10 * time.Millisecond
	shape.Fault = "gpu"
	shape.Every = 8
	shape.Stall = serviceStall
	program := "/opt/robot/robot " + robot.LogArgument("/dev/null") + " " + strings.Join(shape.Arguments(), " ")
	watch := fmt.Sprintf("/usr/bin/jetlag watch --budget %v --out /var/lib/robot/run.jetlag -- ", serviceBudget)

	b.put("/etc/passwd", "robot:*:1000:1000::/nonexistent:/bin/false\n")
	b.put("/etc/group", "robot:*:1000:\n")
	b.put("/etc/systemd/system/robot.service", fmt.Sprintf(robotUnit, program, watchdog))
	b.put("/etc/systemd/system/watched.service", fmt.Sprintf(robotUnit, watch+program, watchdog))
	b.put("/etc/systemd/system/jetlag-agent.service.d/sooner.conf",
		fmt.Sprintf("[Service]\nWatchdogSec=%v\n", watchdog))
	b.put("/etc/jetlag/budgets.toml",
		fmt.Sprintf("version = 1\n[[pipeline]]\nname = 'robot*'\nbudget = '%v'\n", serviceBudget))
	b.boot()
	// This is what a time server would do.
	b.sh("date -s @" + strconv.FormatInt(time.Now().Unix(), 10))
	b.sh("dpkg -i jetlag.deb", "Setting up jetlag")
	return b
}

// feedsItsWatchdog waits until a unit has outlived its watchdog's time, with no restart.
func (b *virtualBoard) feedsItsWatchdog(unit string) {
	b.t.Helper()
	pid := b.property(unit, "MainPID")
	microseconds := func(name string) time.Duration {
		return time.Duration(must(strconv.ParseInt(b.property(unit, name), 10, 64))) * time.Microsecond
	}
	began := microseconds("ActiveEnterTimestampMonotonic")
	b.await(unit+" has fed its watchdog", func() bool {
		return microseconds("WatchdogTimestampMonotonic") > began+watchdog
	})
	b.isStill(unit, pid)
}

// isBittenOnceStopped stops a process, and waits until its unit's watchdog has had it replaced.
func (b *virtualBoard) isBittenOnceStopped(unit, pid string) {
	b.t.Helper()
	earlier := b.property(unit, "MainPID")
	b.sh("kill -STOP " + pid)
	b.await(unit+" was restarted by its watchdog", func() bool {
		return b.property(unit, "MainPID") != earlier && b.property(unit, "SubState") == "running"
	})
	b.sh("journalctl -o cat -u "+unit+" _PID=1", "Watchdog timeout")
}

func (b *virtualBoard) isStill(unit, pid string) {
	b.t.Helper()
	now := b.property(unit, "MainPID")
	if state := b.property(unit, "SubState"); now != pid || state != "running" {
		b.failWithJournal("%s was process %s, and is now %s as %s", unit, pid, state, now)
	}
}

type spooledRun struct {
	ID, Command string
	Boot        int
	Ended       bool
	Standing    record.Standing
}

// latestRun returns the agent's latest run of programs, or the zero value.
func (b *virtualBoard) latestRun() (latest spooledRun) {
	b.t.Helper()
	var listed struct{ Runs []spooledRun }
	b.decode("jetlag remote agent runs --json", &listed)
	for _, run := range listed.Runs {
		if run.Command == "watch" {
			latest = run
		}
	}
	return latest
}

// recordsAfter waits until a newer run than this one goes on, and has the robot's frames, judged by the budgets file.
func (b *virtualBoard) recordsAfter(what string, earlier spooledRun) (run spooledRun) {
	b.t.Helper()
	b.await("the robot is recorded "+what, func() bool {
		run = b.latestRun()
		return run.ID != earlier.ID && !run.Ended && run.Standing.Frames >= 16 && run.Standing.Misses >= 2
	})
	return run
}

// meetingPlace returns what identifies the folder that a container would have mounted.
func (b *virtualBoard) meetingPlace() string {
	b.t.Helper()
	return b.sh("stat -c '%a %U %i' /run/jetlag /run/jetlag/programs")
}

func TestVirtualBoardRecordsARobotThroughAllThatBefallsIt(t *testing.T) {
	b := bootWithThePackage(t)
	place := b.meetingPlace()
	if strings.Count(place, "755 root") != 2 {
		t.Errorf("the agent's folders are %s", place)
	}
	b.sh(`printf "to = 'serial:/dev/ttyS0?baud=115200'\nsync_every = '1s'\n" >>/etc/jetlag/agent.toml`)
	b.sh("mkdir /etc/systemd/system/robot.service.d")
	b.show("jetlag preload --systemd | tee /etc/systemd/system/robot.service.d/jetlag.conf",
		"/usr/lib/jetlag/jetlag-standin.so")
	b.sh("systemctl enable --now robot")
	b.feedsItsWatchdog("robot")
	pid := b.property("robot", "MainPID")
	b.sh("systemctl enable --now " + agentUnit)
	run := b.recordsAfter("though it began first", spooledRun{})

	b.keepsRecordingThroughTheAgentsChanges(run)
	b.isStill("robot", pid)
	if now := b.meetingPlace(); now != place {
		t.Errorf("the agent's folders were\n%s\nand are now\n%s", place, now)
	}

	b.isBittenOnceStopped("robot", pid)
	frames := b.latestRun().Standing.Frames
	b.await("the restarted robot is recorded", func() bool {
		latest := b.latestRun()
		return !latest.Ended && latest.Standing.Frames > frames+8
	})

	run = b.losesPowerAndBootsIn1970()
	b.recordsAfter("in the next boot", run)
	b.tellsOfTheLastBoot()
	b.givesTheRunOverBothLines(run)
	b.leavesTheRobotRunningWhenRemoved()
}

func (b *virtualBoard) keepsRecordingThroughTheAgentsChanges(run spooledRun) {
	agent := b.property(agentUnit, "MainPID")
	b.feedsItsWatchdog(agentUnit)
	b.sh("systemctl reload " + agentUnit)
	run = b.recordsAfter("after a reload", run)
	b.isStill(agentUnit, agent)

	b.sh("systemctl restart " + agentUnit)
	run = b.recordsAfter("after a restart", run)

	b.sh("dpkg -i jetlag.deb")
	run = b.recordsAfter("after an upgrade", run)

	b.isBittenOnceStopped(agentUnit, b.property(agentUnit, "MainPID"))
	b.recordsAfter("after the agent hung", run)
}

// losesPowerAndBootsIn1970 returns the run that was cut short, as the agent last told of it.
func (b *virtualBoard) losesPowerAndBootsIn1970() spooledRun {
	// The board was set up long before it fails. Nothing syncs the spool's later frames but the agent.
	b.sh("sync")
	frames := b.latestRun().Standing.Frames
	var run spooledRun
	b.await("further frames are recorded", func() bool {
		run = b.latestRun()
		return run.Standing.Frames >= frames+16
	})
	b.sh("echo 4600 >" + orinVolts + "; sleep 4")
	b.cutPower()
	b.boot()
	b.sh("echo 5000 >" + orinVolts)
	b.show("date -u", "1970")
	return run
}

func (b *virtualBoard) tellsOfTheLastBoot() {
	b.show("jetlag doctor", "robot-7, boot 2", "Orin Nano", "FAIL 41", "4.60 V", "boot 1 ended uncleanly", "1970-01-01")
	b.show("jetlag why --boot -1", "robot missed", "Boot 1 ended without warning", "restarted: ")
	b.show("jetlag why --since 10m", "robot", "missed")
	b.show("jetlag top | cat", "robot-7", "MISS robot")
}

func (b *virtualBoard) givesTheRunOverBothLines(run spooledRun) {
	b.sh("jetlag dump --run " + run.ID)
	b.write("putty.log", b.console.String())
	b.start("receive putty.log --out in").exits(0, "received in/")

	url := serialURL(b.port.B, 115200)
	b.start("remote --timeout 2m", url, "doctor").exits(0, "robot-7, boot 2", "boot 1 ended uncleanly")
	fetched := b.fetch(url, run.ID)
	b.receivedOnly(fetched)

	got := decode[watchSummary](b.start("report --json", fetched).exits(0))
	b.t.Logf("before the cut the agent had %d frames, and the run has %d, of which %d missed",
		run.Standing.Frames, got.Frames, got.Misses)
	if got.Frames < run.Standing.Frames || got.Misses < got.Frames/8-5 || got.Complete {
		b.t.Errorf("the run has %+v", got)
	}
	if slowest := got.Latency["end_to_end"].Max; slowest < float64(serviceStall.Microseconds()) {
		b.t.Errorf("the slowest frame took %v us, though some stall for %v", slowest, serviceStall)
	}
}

func (b *virtualBoard) leavesTheRobotRunningWhenRemoved() {
	pid := b.property("robot", "MainPID")
	b.sh("dpkg -r jetlag")
	b.sh("! systemctl is-active " + agentUnit + " && test ! -e /usr/lib/jetlag")
	fed := b.property("robot", "WatchdogTimestampMonotonic")
	b.await("the robot goes on without jetlag", func() bool {
		return b.property("robot", "WatchdogTimestampMonotonic") != fed
	})
	b.isStill("robot", pid)
	b.sh("systemctl restart robot")
	b.feedsItsWatchdog("robot")
}

func TestVirtualBoardRunsAServiceUnderWatch(t *testing.T) {
	b := bootWithThePackage(t)
	// This returns once systemd has heard that the robot is ready.
	b.sh("systemctl start watched")
	b.feedsItsWatchdog("watched")
	program := b.sh("grep -lx robot /proc/*/comm | cut -d/ -f3")
	b.isBittenOnceStopped("watched", program)
	b.sh("systemctl stop watched")
	if result := b.property("watched", "Result"); result != "success" {
		b.failWithJournal("the service's stop was a failure: %s", result)
	}
	b.sh("! grep -lx robot /proc/*/comm")
	b.sh("journalctl -o cat -u watched", "robot ended with SIGABRT", "was ended by SIGTERM")

	var first watchSummary
	b.decode("jetlag report --json /var/lib/robot/run.jetlag", &first)
	if least := int64(watchdog / servicePeriod / 2); first.Frames < least || first.Misses == 0 {
		t.Errorf("the first run has %+v", first)
	}
	b.sh("ls /var/lib/robot", "run-2")
}
