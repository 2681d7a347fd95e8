package history

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// A sum adds up pieces of cells. The zero value is ready.
type sum struct {
	latency                   stats.Coarse
	max                       time.Duration
	misses, missing, unserved int64
	judged                    int64   // of its frames
	made                      float64 // about how many frames there were, with those that have not arrived
	votes                     []Votes
	budgetUS                  float64
	budgetAt                  int64
	// definitions has a bit for each definition of a frame.
	definitions uint64
	boards      boardCount
}

func (s *sum) add(p *piece) {
	if p.cell.Seldom != nil {
		s.votes = addVotes(s.votes, p.cell.Causes)
	}
	if p.isEmpty() {
		return
	}
	s.latency.AddPacked(p.cell.Latency)
	s.max = max(s.max, p.cell.Max)
	s.misses += p.misses
	s.missing += p.missing
	s.unserved += p.unserved
	s.made += float64(p.cell.frames) / p.received
	// A frame that is labelled a miss had a budget, though the batch that has it may not have come.
	if p.budgetUS > 0 || p.misses+p.missing > 0 {
		s.judged += p.cell.frames + p.unserved
	}
	if p.to > s.budgetAt || p.to == s.budgetAt && p.budgetUS > s.budgetUS {
		s.budgetUS = p.budgetUS
		s.budgetAt = p.to
	}
	s.definitions |= 1 << min(p.run.definition(), 63)
	s.boards.add(p.board)
}

func (s *sum) isEmpty() bool { return s.boards.count == 0 }

func (s *sum) received() float64 {
	if s.made == 0 {
		return 1
	}
	return float64(s.latency.Count()) / s.made
}

// percentileUS needs a frame.
func (s *sum) percentileUS(perMille int64) float64 {
	return record.Microseconds(min(s.latency.Percentile(perMille), s.max))
}

func (s *sum) figures() fleet.Figures {
	f := fleet.Figures{Frames: s.latency.Count() + s.unserved, Misses: s.misses, Missing: s.missing}
	f.BudgetUS = s.budgetUS
	if periods := s.judged + s.missing; periods > 0 {
		f.MissShare = new(float64(s.misses+s.missing) / float64(periods))
	}
	if s.latency.Count() > 0 {
		f.P50US = new(s.percentileUS(stats.P50))
		f.P99US = new(s.percentileUS(stats.P99))
		f.P999US = new(s.percentileUS(stats.P999))
		f.MaxUS = new(record.Microseconds(s.max))
	}
	// A few batches are always under way.
	if received := s.received(); received < 0.98 {
		f.Received = &received
	}
	if s.misses+s.missing > 0 {
		f.Causes = shares(s.votes)
	}
	return f
}

func (s *sum) of(subject fleet.Subject) *fleet.SubjectFigures {
	return &fleet.SubjectFigures{Subject: subject, Boards: s.boards.count, Figures: s.figures()}
}

func shares(votes []Votes) (all []fleet.CauseShare) {
	var total int64
	for _, v := range votes {
		total += v.Count
	}
	for _, v := range votes {
		all = append(all, fleet.CauseShare{Cause: v.Cause, Share: float64(v.Count) / float64(total)})
	}
	slices.SortFunc(all, func(x, y fleet.CauseShare) int {
		return cmp.Or(cmp.Compare(y.Share, x.Share), cmp.Compare(x.Cause, y.Cause))
	})
	return all
}

// A boardCount counts boards that come name by name, as a walk gives them.
type boardCount struct {
	count int
	name  string
	twins []string
}

func (c *boardCount) add(id fleet.ID) {
	if id.Name != c.name {
		c.name = id.Name
		c.twins = c.twins[:0]
	}
	if !slices.Contains(c.twins, id.Twin) {
		c.twins = append(c.twins, id.Twin)
		c.count++
	}
}

// mostSubjects bounds what one answer holds. It is more than a run can have.
const mostSubjects = 400

// sums has one for each subject.
type sums map[fleet.Subject]*sum

// add reports whether there was room for the piece.
func (all sums) add(p *piece) bool {
	s := all[p.Subject]
	if s == nil && len(all) == mostSubjects {
		return false
	}
	if s == nil {
		s = new(sum)
		all[p.Subject] = s
	}
	s.add(p)
	return true
}

func (c *Climate) figures() (f fleet.Climate) {
	if c.Watts.Seconds > 0 {
		f.Watts = new(c.Watts.Sum / c.Watts.Seconds)
	}
	if c.Celsius.Seconds > 0 {
		f.Celsius = new(c.Celsius.Sum / c.Celsius.Seconds)
		f.MaxCelsius = new(c.Celsius.Max)
	}
	return f
}

func date(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }
