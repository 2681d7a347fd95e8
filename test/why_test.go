package test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

type diagnosis struct {
	Misses int64
	Causes []struct {
		Cause  string
		Misses int64
	}
	Incidents []struct {
		Frame, Misses int64
		Grew, Cause   string
	}
	RuledOut []string `json:"ruled_out"`
}

func (u *user) why() diagnosis {
	u.t.Helper()
	return decode[diagnosis](u.start("why r --json").exits(0))
}

// The faults here last half a second or more, and the budgets dwarf the machine's own noise.

func TestAStopIsChargedWithItsBacklog(t *testing.T) {
	t.Parallel()
	for _, whole := range []bool{false, true} {
		u := newUser(t)
		run := u.start("run --backend cpu --rate 10 --period 10ms --budget 300ms --for 1h --out r")
		before := u.awaitFrames()
		target := run.worker()
		if whole {
			target = -run.Process.Pid
		}
		_ = syscall.Kill(target, syscall.SIGSTOP)
		time.Sleep(time.Second)
		_ = syscall.Kill(target, syscall.SIGCONT)
		eventually(t, "the backlog to pass", func() bool {
			s := u.report("r")
			return s.Misses > 0 && s.Frames > before+400
		})
		run.signalGroup(syscall.SIGINT)
		run.exits(0, "stopped. jetlag why")
		d := u.why()
		if d.Causes[0].Cause != "stopped" || d.Causes[0].Misses < 65 || d.Incidents[0].Misses != d.Causes[0].Misses {
			t.Errorf("%+v", d)
		}
		u.start("why r").exits(0, "stopped: ", "remedy", "not seen", "1. Frame")
	}
}

func TestWhyAWatchedFrameMissed(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	good := repeat(100, "tick 2000;"+push+frame+pop)
	odd := func(body string) string { return push + body + frame + pop + good }
	d.watch("--frame nvtx:frame --budget 400ms", good+odd("sleep 900000;")+odd("cuMemFree_v2 device sleep=700000;")+
		odd("cuMemcpyHtoDAsync_v2 device pinned 900000000; cuStreamSynchronize sleep=500000;")).exits(0)
	var got []string
	why := d.why()
	for _, incident := range why.Incidents {
		got = append(got, incident.Grew+":"+incident.Cause)
	}
	want := "host:host-code alloc:hidden-sync wait:input-burst"
	if strings.Join(got, " ") != want || !slices.Contains(why.RuledOut, "stopped") {
		t.Errorf("got %+v, want %s", why, want)
	}
}

func TestWhySaysWhatItCannotKnow(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start("why", golden()).exits(0, "not seen", "has no counters")
	u.start("why", strings.Replace(golden(), "format1", "format1-sweep", 1)).exits(2, "jetlag run or jetlag watch")
	u.start("run --backend cpu --rate 10 --frames 20 --budget 10s --out r").exits(0)
	if d := u.why(); d.Causes == nil || len(d.Causes)+len(d.Incidents)+len(d.RuledOut) > 0 {
		t.Errorf("%+v", d)
	}
}
