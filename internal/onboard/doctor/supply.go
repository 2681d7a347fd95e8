package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/usual"
	"jetlag/tegra"
)

// steadyCounters names the over-current counters that rise all the time now. Only a board that has counted some
// has to wait for that.
func steadyCounters(board *tegra.Board) (steady []string) {
	const readings, apart = 5, 200 * time.Millisecond
	sampler := tegra.NewSampler(slices.DeleteFunc(board.Sensors(), func(s tegra.Sensor) bool {
		return !strings.HasPrefix(s.Name, sensorname.OverCurrentPrefix)
	}))
	counters := map[string]*usual.Counter{}
	for i := range readings {
		for name, count := range sampler.Sample(apart) {
			if counters[name] == nil && count > 0 {
				counters[name] = new(usual.Counter)
			}
			if counters[name] != nil {
				counters[name].Add(mono.Now(), count)
			}
		}
		if len(counters) == 0 || i == readings-1 {
			break
		}
		time.Sleep(apart)
	}
	for name, counter := range counters {
		if counter.IsSteady() {
			steady = append(steady, name)
		}
	}
	slices.Sort(steady)
	return steady
}

func (r *Report) overCurrents() (events float64, known bool) {
	counters := r.readings(sensorname.OverCurrentPrefix)
	for _, s := range counters {
		events += *s.Value
	}
	return events, len(counters) > 0
}

// isHabit reports whether a count comes of a steady rise. On an Orin whose OC3 rises whenever it is busy,
// a few seconds of work leave a count that single events do not reach.
func (r *Report) isHabit(counter string, count float64) bool {
	const fewSeconds = 100
	return slices.Contains(r.Steady, counter) || counter == sensorname.OverCurrentPrefix+"oc3" && count >= fewSeconds
}

func (r *Report) ofSupply() (found []Finding) {
	if volts, ok := r.value(sensorname.SupplyVoltage); ok && usual.IsLow(volts) {
		found = append(found, failure(30, fmt.Sprintf("The supply is at only %.2f V.", volts), fixSupply))
	}
	var single, habitual float64
	for _, s := range r.readings(sensorname.OverCurrentPrefix) {
		if r.isHabit(s.Name, *s.Value) {
			habitual += *s.Value
		} else {
			single += *s.Value
		}
	}
	if single > 0 {
		text := fmt.Sprintf("Over-current has cut the clocks in this boot; the count is %.0f.", single)
		found = append(found, warning(31, text, fixCurrent))
	}
	if habitual > 0 {
		text := fmt.Sprintf("An over-current count is at %.0f. Some healthy boards count all the time.", habitual)
		found = append(found, note(32, text, "If it slows frames, jetlag why says so."))
	}
	return found
}
