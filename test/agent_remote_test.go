package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"jetlag/internal/testkit/fakeline"
)

func TestRemoteOverASerialLine(t *testing.T) {
	t.Parallel()
	o := withBoard(withH100(t), "orin-nano-jp6")
	line := fakeline.New(t, noisy(921600))
	o.agent(fmt.Sprintf("board = 'bot'\nto = '%s'", serialURL(line.A, 921600)))
	url := serialURL(line.B, 921600)
	o.start("send r --to agent").exits(0)
	run := decode[agentStatus](o.start("remote --json", url, "status").exits(0)).Runs[0].ID
	o.start("remote", url, "doctor").exits(0, "boot 1: code", "missed 4 of 20,000 frames")
	o.start("remote", url, "runs").exits(0, run[:8], "20,000")
	if !o.sameBytes("r", o.fetch(url, run[:8])) {
		t.Error("the run differs from the board's")
	}
	o.start("remote", url, "clocks", "apply", "max").exits(2, "allow_control = true")
	o.start("remote", url, "sweep", "--", "sh").exits(2, "nothing can name a program")
	if len(o.Writes()) > 0 {
		t.Error(o.Writes())
	}
}

func TestWhatALinkAppliedIsUndone(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(o *owner, agent *process, url string){
		"on request": func(o *owner, _ *process, url string) {
			o.start("remote", url, "clocks", "restore").exits(0, "Restored")
		},
		"in silence": func(o *owner, _ *process, _ string) {
			o.awaitNote("restored the clocks, after 1s with no request")
		},
		"on a stop": func(_ *owner, agent *process, _ string) { agent.stop() },
		"on a kill": func(_ *owner, agent *process, _ string) { agent.kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := withBoard(newUser(t), "tk1")
			line := fakeline.New(t, fakeline.Faults{})
			timeout := time.Hour
			if name == "in silence" {
				timeout = time.Second
			}
			config := fmt.Sprintf("allow_control = true\ncontrol_timeout = '%v'\nto = 'serial:%s'", timeout, line.A)
			agent := o.agent(config)
			o.start("remote serial:"+line.B+" clocks apply --gpu 852MHz").exits(0, "Applied")
			if !strings.Contains(fmt.Sprint(o.Writes()), "override.gbus/rate 852000000") {
				t.Error(o.Writes())
			}
			end(o, agent, "serial:"+line.B)
			o.awaitRestored()
		})
	}
}

func TestARemoteSweepRestoresTheClocksAndLeavesItsRunInTheSpool(t *testing.T) {
	t.Parallel()
	o := withBoard(withFakeGPU(t), "tk1")
	line := fakeline.New(t, fakeline.Faults{})
	o.agent("allow_control = true\nto = 'serial:" + line.A + "'")
	o.start("remote serial:"+line.B+" sweep --gpu 72MHz,852MHz --work empty --rounds 2 --frames 20 --settle 0").
		exits(0, "gpu=852MHz")
	o.awaitRestored()
	o.start("remote agent runs").exits(0, "sweep")
}
