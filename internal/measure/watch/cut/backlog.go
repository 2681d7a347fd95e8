package cut

import "time"

// HasBacklog reports whether the pipeline has a rhythm, is at work, and did not wait for its latest input.
func (p *Pipeline) HasBacklog(now time.Duration) bool {
	s := &p.schedule
	return p.Period > 0 && now-p.Active < learningTime && s.lastWake < s.lastStart
}

// IsCatchingUp reports whether it has a backlog, and its latest frames came clearly faster than its rhythm.
func (p *Pipeline) IsCatchingUp(now time.Duration) bool {
	const recent = 8
	steps := p.schedule.steps
	return p.HasBacklog(now) && len(steps) >= recent && median(steps[len(steps)-recent:]) < p.Period*19/20
}
