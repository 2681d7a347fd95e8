package profiles_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/profiles"
	"jetlag/tegra"
)

func (b *bench) orderPath() string { return b.Root + "/var/lib/jetlag/persist.json" }

func (b *bench) putOrder(content []byte) {
	b.t.Helper()
	err := errors.Join(os.MkdirAll(filepath.Dir(b.orderPath()), 0o755), os.WriteFile(b.orderPath(), content, 0o644))
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) persist(p profiles.Profile) error {
	session := must(b.Begin())
	defer session.Close()
	must(session.Apply(p))
	return session.Persist()
}

// passTrial does the work of the process that a bench does not have.
func (b *bench) passTrial() {
	b.putOrder(regexp.MustCompile(`,\s*"trial_ends_ns": \d+`).ReplaceAll(must(os.ReadFile(b.orderPath())), nil))
}

// boot reboots the board, and does what the unit does.
func (b *bench) boot() (*profiles.Persisted, error) {
	b.Reboot()
	session := must(b.Begin())
	defer session.Close()
	persisted, _, err := session.ApplyPersisted()
	return persisted, err
}

func named(name, text string) profiles.Profile {
	p := parse(text)
	p.Name = name
	return p
}

func TestABootGivesWhatWasPersistedInTurn(t *testing.T) {
	t.Parallel()
	for i, name := range []string{"tk1", "nano-jp4", "orin-agx-jp5", "orin-nano-jp6", "orin-nano-jp7", "thor-jp7"} {
		random := rand.New(rand.NewPCG(uint64(i), 1))
		b := newBench(t, name)
		modes := b.Controller.Board().PowerModes()
		for persisted := 0; persisted < 3; {
			p := randomProfile(random, b)
			if len(modes) > 0 && random.IntN(3) == 0 {
				p = profiles.Profile{Mode: modes[random.IntN(len(modes))].Name}
			}
			p.Name = string(rune('a' + persisted))
			if plan, err := b.Plan(p); err != nil || len(plan.Changes) == 0 {
				continue
			}
			if err := b.persist(p); err != nil {
				t.Fatal(name, err)
			}
			persisted++
		}
		before := b.State()
		b.passTrial()
		must(b.boot())
		if !maps.Equal(before, b.State()) {
			t.Errorf("%s: the boot gave other clocks from %s", name, must(os.ReadFile(b.orderPath())))
		}
		must(b.Restore())
		b.isAsItBegan(name)
		if must(b.boot()) != nil || len(must(filepath.Glob(b.Root+"/etc/systemd/system/*/*"))) > 0 {
			t.Errorf("%s: something outlasted the restore", name)
		}
	}
}

func TestAnUncleanEndWithholdsAProfileUntilItIsPersistedAgain(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	if err := b.persist(builtin("max")); err != nil {
		t.Fatal(err)
	}
	b.passTrial()
	b.OnWrite(func(w fakeboard.Write, _ int) error {
		if !strings.Contains(string(must(os.ReadFile(b.orderPath()))), "trial_ends_ns") {
			t.Errorf("no trial is on the disk before %v", w)
		}
		return nil
	})
	must(b.boot())
	b.OnWrite(nil)
	for range 2 {
		if !must(b.boot()).Withheld {
			t.Error("it is not withheld")
		}
		b.isAsItBegan()
	}
	if err := b.persist(named("calm", "gpu = '408MHz'")); err != nil {
		t.Fatal(err)
	}
	b.passTrial()
	if p := must(b.boot()); p.Name() != "calm" || b.GPUClock() != 408e6 || b.MemoryClock() != 204e6 {
		t.Errorf("%+v gives GPU %d and memory %d", p, b.GPUClock(), b.MemoryClock())
	}
}

func TestAProfileThatANewModeRulesOutIsSaidAndTriedAgain(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	if err := b.persist(named("fast", "gpu = '612MHz'")); err != nil {
		t.Fatal(err)
	}
	b.passTrial()
	b.SetPowerMode(3)
	_, err := b.boot()
	wantText(t, err, "power mode 7W caps it")
	wantText(t, []string{must(b.Persisted()).NotApplied}, "power mode 7W caps it")
	b.SetPowerMode(0)
	if p := must(b.boot()); p.NotApplied != "" || b.GPUClock() != 612e6 {
		t.Errorf("%+v gives %d", p, b.GPUClock())
	}
}

func TestPersistingFollowsNoPlantedLink(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	victim := filepath.Join(t.TempDir(), "victim")
	b.putOrder(nil)
	err := errors.Join(os.WriteFile(victim, nil, 0o600), os.Remove(b.orderPath()), os.Symlink(victim, b.orderPath()))
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, b.persist(builtin("max")), "persist.json")
	b.isAsItBegan()
	must(b.Restore())
	if len(must(os.ReadFile(victim))) > 0 || must(b.Persisted()) != nil {
		t.Error("the link was followed, or has stayed")
	}
}

func TestAUnitThatCannotBeWrittenLeavesNothingChanged(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	if err := os.WriteFile(b.Root+"/etc", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	wantText(t, b.persist(builtin("max")), "persisting the profile")
	b.isAsItBegan()
	if must(b.Persisted()) != nil {
		t.Error("it is persisted")
	}
}

// Boards hold files like this one across an upgrade: never change it.
func TestPersistFormat1StillApplies(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	golden := must(os.ReadFile("testdata/persist1.json"))
	for content, want := range map[string]string{
		string(golden[:len(golden)/2]): "is damaged",
		`{"jetlag_persist": 2}`:        "upgrade jetlag",
	} {
		b.putOrder([]byte(content))
		_, err := b.boot()
		wantText(t, err, want)
		b.isAsItBegan()
	}
	b.putOrder(golden)
	must(b.boot())
	b.holds(cpus+"cpu0/cpuidle/state1/disable", "1")
	b.holds(orinGPU+"min_freq", "510000000")
	b.isUnder("no-idle+gpu=510MHz")
}

func FuzzPersisted(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/persist1.json")))
	f.Fuzz(func(t *testing.T, content []byte) {
		b := newBench(t, "orin-nano-jp6")
		b.putOrder(content)
		_, _ = b.boot()
		must(b.Restore())
		b.isAsItBegan()
	})
}

func (b *bench) isUnder(want string) {
	b.t.Helper()
	if name, _ := b.InForce(); name != want {
		b.t.Errorf("the profile in force is %q, want %q", name, want)
	}
}

func TestTheProfileInForceIsKnownHoweverItWasApplied(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	b.isUnder("")
	must(b.keep(builtin("min")))
	must(b.keep(builtin("max")))
	b.isUnder("max")

	session := must(b.Begin())
	must(session.Apply(named("slow", "gpu = '408MHz'")))
	b.isUnder("max+slow")
	if err := session.Close(); err != nil {
		t.Fatal(err)
	}
	b.Throttle(408e6, 0)
	b.isUnder("max")
	b.Throttle(0, 0)
	b.SetPowerMode(0)
	b.isUnder("max (altered)")

	must(b.Restore())
	b.isUnder("")
	b.JetsonClocks()
	b.isUnder("max")
	b.Throttle(408e6, 0)
	b.isUnder("max")
	b.Throttle(0, 0)
	b.byHand("/sys/kernel/debug/bpmp/debug/clk/emc/rate", "665600000")
	b.isUnder("")
	b.JetsonClocks()
	b.Deny()
	b.isUnder("max")
}

func TestAnyJetlagEndsATrialThatIsOverdue(t *testing.T) {
	t.Parallel()
	for overdue, withheld := range map[bool]bool{false: true, true: false} {
		b := newBench(t, "orin-nano-jp6")
		if err := b.persist(builtin("max")); err != nil {
			t.Fatal(err)
		}
		if overdue {
			b.putOrder(regexp.MustCompile(`_ns": \d+`).ReplaceAll(must(os.ReadFile(b.orderPath())), []byte(`_ns": 1`)))
		}
		must(b.Recover())
		if p := must(b.boot()); p.Withheld != withheld {
			t.Errorf("overdue %v: %+v", overdue, p)
		}
	}
}

// slowZones is a board whose thermal zones each fail their first reads, as under the load of a boot.
type slowZones struct {
	tegra.Files
	mutex sync.Mutex
	reads map[string]int
}

func (s *slowZones) Read(path string) (string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.reads[path]++
	if strings.HasSuffix(path, "/temp") && s.reads[path] <= 3 {
		return "", syscall.EAGAIN
	}
	return s.Files.Read(path)
}

func TestAnOverrideWaitsForTheFirstTemperature(t *testing.T) {
	t.Parallel()
	b := newBench(t, "tk1")
	b.Files = &slowZones{Files: b.Files, reads: map[string]int{}}
	if _, err := b.keep(builtin("gpu-max")); err != nil || b.GPUClock() != 852e6 {
		t.Errorf("the GPU runs at %d: %v", b.GPUClock(), err)
	}
}
