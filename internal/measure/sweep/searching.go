package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/measure/sweep/search"
	"jetlag/internal/record"
	"jetlag/profiles"
	"jetlag/tegra"
)

// SearchOf returns the options of a search on a board: over the GPU's and the CPU's clocks, and if asked the memory's.
func SearchOf(c profiles.Controller, withMemory bool) (Options, error) {
	var space search.Space
	var err error
	if space.GPU, err = c.Steps("gpu"); err != nil {
		return Options{}, errors.Join(err, errors.New("to sweep something else, give --profiles, --emc or --cpu-clock"))
	}
	if withMemory {
		if space.EMC, err = c.Steps("emc"); err != nil {
			return Options{}, fmt.Errorf("--emc: %w", err)
		}
	}
	space.CPU = sharedCPUSteps(c)
	fastest, err := profiles.Find(c.Root, record.FastestProfile)
	if err != nil {
		return Options{}, err
	}
	o := Options{Space: &space, Profiles: []profiles.Profile{fastest, governorsOf(c)}}
	// The corners stand for the rest, in a dry run and in the check that comes before the first round.
	for _, end := range []func([]tegra.Hertz) tegra.Hertz{slices.Max[[]tegra.Hertz], slices.Min[[]tegra.Hertz]} {
		corner := search.Setting{GPU: end(space.GPU)}
		if len(space.EMC) > 0 {
			corner.EMC = end(space.EMC)
		}
		if len(space.CPU) > 0 {
			corner.CPU = end(space.CPU)
		}
		o.Profiles = append(o.Profiles, o.profileOf(corner))
	}
	o.Profiles = slices.Compact(o.Profiles)
	return o, nil
}

// wholeRange is that of the power mode.
var wholeRange = profiles.Clock{Min: profiles.Lowest, Max: profiles.Highest}

// sharedCPUSteps returns the steps within the power mode that all clusters have, since one clock is given to them all.
// With none, a search leaves the CPU alone.
func sharedCPUSteps(c profiles.Controller) []tegra.Hertz {
	plan, err := c.Plan(profiles.Profile{CPU: wholeRange})
	if err != nil || len(plan.Changes) == 0 {
		return nil
	}
	steps := slices.Clone(plan.Changes[0].Knob.Steps)
	for _, cluster := range plan.Changes {
		steps = slices.DeleteFunc(steps, func(step tegra.Hertz) bool {
			return step < cluster.To.Min || step > cluster.To.Max || !slices.Contains(cluster.Knob.Steps, step)
		})
	}
	return steps
}

// governorsOf returns the board as it is. If someone has pinned its clocks, it frees them.
func governorsOf(c profiles.Controller) profiles.Profile {
	free := profiles.Profile{Name: record.FreedProfile, GPU: wholeRange, CPU: wholeRange}
	plan, err := c.Plan(free)
	isPinned := func(c profiles.Change) bool { return c.From.Min > 0 && c.From.Min == c.From.Max && c.From != c.To }
	if err == nil && slices.ContainsFunc(plan.Changes, isPinned) {
		return free
	}
	return profiles.Profile{Name: record.UntouchedProfile}
}

func (o Options) profileOf(setting search.Setting) profiles.Profile {
	var p profiles.Profile
	switch setting.Base {
	case search.Max:
		p = o.Profiles[0]
		p.Description = ""
	case search.Governors:
		p = o.Profiles[1]
	case search.AsFound:
	}
	pin := func(name string, clock *profiles.Clock, step tegra.Hertz) {
		if step > 0 {
			*clock = profiles.Pin(step)
			p.Name = strings.TrimPrefix(fmt.Sprintf("%s+%s=%s", p.Name, name, step), "+")
		}
	}
	pin("gpu", &p.GPU, setting.GPU)
	pin("emc", &p.EMC, setting.EMC)
	pin("cpu", &p.CPU, setting.CPU)
	return p
}

func describeSpace(space *search.Space) *record.Search {
	inMHz := func(steps []tegra.Hertz) (all []float64) {
		for _, step := range steps {
			all = append(all, step.MHz())
		}
		return all
	}
	return &record.Search{GPUMHz: inMHz(space.GPU), EMCMHz: inMHz(space.EMC), CPUMHz: inMHz(space.CPU)}
}

// searchRounds measures what the search asks for.
func (s *sweep) searchRounds(ctx context.Context) (err error) {
	count := countdown{sweep: s, screeningEnds: s.screenings()}
	measure := func(t search.Trial) (search.Result, bool) {
		p := s.profileOf(t.Setting)
		doing := "screening " + p.Name
		switch t.Stage {
		case record.StageConfirm:
			doing = "confirming " + p.Name
		case record.StageReference:
			doing = p.Name + ", for reference"
		}
		left, whyLonger := count.next(t)
		if whyLonger != "" {
			s.Announce(whyLonger)
		}
		s.progress(fmt.Sprint(s.done+1), left, doing)
		trial := record.Trial{Stage: t.Stage, Strictness: t.Strictness}
		err = s.measure(ctx, p, s.paceOf(p).of(t), trial)
		return s.Standing(p.Name), err == nil && ctx.Err() == nil
	}
	search.Run(search.Options{Space: *s.Space, Rounds: s.Rounds, FixedLength: s.Length > 0, Measure: measure})
	return err
}
