package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jetlag/internal/hub/fleet"
)

// View returns the board as it is shown. Where its runs differ, the agent's wins, and then the latest.
// Shared says that other boards have its name.
func (b *Board) View(id fleet.ID, shared bool) fleet.Board {
	view := fleet.Board{
		Name:        id.Name,
		Serial:      b.Serial,
		LastContact: b.LastContact,
		Frames:      b.Total.Frames,
		Misses:      b.Total.Misses,
		Missing:     b.Total.Missing - b.Withdrawn,
		Withdrawn:   b.Withdrawn,
	}
	if shared {
		view.Twin = cmp.Or(id.Twin, b.Serial, "first")
		view.Later = id.Twin != ""
	}
	latest := b.Find(b.Latest)
	withFrames := b.Find(b.WithFrames)
	agent := b.Find(b.Agent)
	runs := []*Run{withFrames, latest, agent}
	if agent != nil && latest != nil && !agent.sameBoot(*latest) && !agent.pastStart().IsZero() {
		runs = []*Run{agent, withFrames, latest} // It came in an old file.
	}
	for _, r := range runs {
		if r == nil || r.About == nil {
			continue
		}
		view.Model = cmp.Or(r.About.Model, view.Model)
		view.JetPack = cmp.Or(r.About.JetPack, view.JetPack)
		if view.Labels == nil {
			view.Labels = maps.Clone(r.About.Labels)
		}
		maps.Copy(view.Labels, r.About.Labels)
	}
	if withFrames != nil {
		view.Latest = new(withFrames.view())
	}
	if latest != nil {
		view.Boot = latest.boot()
		view.Ended = latest.Ended && (agent == nil || agent.Ended || !agent.sameBoot(*latest))
		view.Celsius = temperature(latest, agent)
	}
	return view
}

// temperature returns the latest run's reading. The agent's takes its place if it is from
// the same boot, and either is fresher or comes from a running agent while the run has none.
func temperature(latest, agent *Run) *float64 {
	var celsius *float64
	if latest.Standing != nil {
		celsius = latest.Standing.Celsius
	}
	if agent == nil || agent.Standing == nil || !agent.sameBoot(*latest) {
		return celsius
	}
	if celsius == nil && !agent.Ended || agent.reachedUS() > latest.reachedUS() {
		return cmp.Or(agent.Standing.Celsius, celsius)
	}
	return celsius
}

func (r Run) view() fleet.Run {
	view := fleet.Run{ID: r.ID, FirstSeen: r.FirstSeen, LastSeen: r.LastSeen, Ended: r.Ended}
	view.Began = r.began()
	view.Uncounted = r.Standing == nil
	if a := r.About; a != nil {
		view.Command = a.Command
		view.Input = a.Input
		view.Profile = a.Profile
		view.Labels = a.Labels
		view.BudgetUS = a.BudgetUS
	}
	if s := r.Standing; s != nil {
		view.Frames = s.Frames
		view.Misses = s.Misses
		view.Missing = s.Missing
		view.Doubt = s.Doubt
		view.P99US = s.P99US
		view.Series = s.Series
		view.BudgetUS = cmp.Or(s.BudgetUS, view.BudgetUS)
		view.Cause = s.Cause
		view.Chains = s.Chains
	}
	return view
}

// List returns the board's runs with those that are stored apart, the one last begun first.
// Boots are in the order in which they began, but for the latest.
func (b *Board) List(apart []Run) []fleet.Run {
	runs := slices.DeleteFunc(slices.Clone(apart), func(r Run) bool {
		return r.FirstSeen.IsZero() || b.Find(r.ID) != nil
	})
	runs = slices.DeleteFunc(append(runs, b.Runs...), func(r Run) bool { return r.Twin != "" })
	bootOf := func(r Run) string { return cmp.Or(r.boot(), r.ID) }
	heardOf := map[string]time.Time{}
	for _, r := range runs {
		if at, ok := heardOf[bootOf(r)]; !ok || r.began().Before(at) {
			heardOf[bootOf(r)] = r.began()
		}
	}
	if latest := b.Find(b.Latest); latest != nil {
		heardOf[bootOf(*latest)] = b.LastContact.Add(1)
	}
	slices.SortStableFunc(runs, func(x, y Run) int {
		if x.sameBoot(y) {
			return cmp.Or(cmp.Compare(y.About.OriginUS, x.About.OriginUS), y.FirstSeen.Compare(x.FirstSeen))
		}
		return cmp.Or(heardOf[bootOf(y)].Compare(heardOf[bootOf(x)]), cmp.Compare(bootOf(x), bootOf(y)))
	})
	views := make([]fleet.Run, len(runs))
	for i, r := range runs {
		views[i] = r.view()
	}
	return views
}
