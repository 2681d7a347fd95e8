package doctor

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"jetlag/internal/onboard/spool"
	"jetlag/internal/onboard/top"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/profiles"
)

// finalSpan is how much of a boot's end is looked at.
const finalSpan = 30 * time.Second

// longestSilence is three times the longest sync_every. An agent that has stored nothing for longer was killed,
// or is stuck.
const longestSilence = 30 * time.Second

// Recorded is what the agent's spool tells.
type Recorded struct {
	Error string `json:"error,omitempty"`
	// Denied says that this user may not read the spool, so nothing else here is known.
	Denied bool `json:"denied,omitempty"`
	// Boot is the number of this boot, if an agent has run in it.
	Boot         int       `json:"boot,omitempty"`
	AgentStopped bool      `json:"agent_stopped,omitempty"` // in this boot; also if it has long stored nothing
	LastBoot     *LastBoot `json:"last_boot,omitempty"`
	// Frames is the worst of the latest runs with frames, a chain or a doubt, of this boot or else the last.
	// Others are those that went on beside it.
	Frames *Frames  `json:"frames,omitempty"`
	Others []Frames `json:"other_frames,omitempty"`
	// Now is absent unless an agent has answered.
	Now *top.Frames `json:"now,omitempty"`
}

// LastBoot is the last one before this in which an agent ran.
type LastBoot struct {
	Boot    int     `json:"boot"`
	Orderly bool    `json:"orderly"` // the agent was stopped, as it is by a shutdown
	UpS     float64 `json:"up_s"`    // at its last reading
	// Final has the readings of its last seconds, by sensor, oldest first.
	Final map[string][]Reading `json:"final"`
	// earlier has those of the minutes before, which show what was usual.
	earlier map[string][]Reading
}

// Reading is one value of a sensor.
type Reading struct {
	BeforeS float64 `json:"before_s"` // how long before the boot's last reading
	Value   float64 `json:"value"`
}

// Frames is how a run stood.
type Frames struct {
	Run     string `json:"run"`
	Boot    int    `json:"boot"`
	Command string `json:"command"`
	// JudgedBy is the agent's budgets file, if the standing goes by that.
	JudgedBy string `json:"judged_by,omitempty"`
	record.Standing
}

func readRecorded(board profiles.Controller) *Recorded {
	history, err := spool.LoadHistory(board.StateDir, board.Root)
	if errors.Is(err, fs.ErrPermission) {
		return &Recorded{Denied: true}
	}
	if err != nil {
		return &Recorded{Error: err.Error()}
	}
	// A boot that is not on record is no error here.
	this, _ := history.Find(0)
	last, _ := history.Find(-1)
	r := new(Recorded)
	if own := lastAgentRun(this); own != nil {
		r.Boot = own.Boot
		r.AgentStopped = own.Ended || mono.Now()-own.StoredBy > longestSilence
	}
	r.setRuns(latestRuns(slices.Concat(last, this)))
	if own := lastAgentRun(last); own != nil {
		if r.LastBoot, err = readEnding(history, own); err != nil {
			r.Error = err.Error()
		}
	}
	return r
}

func lastAgentRun(boot spool.Boot) *spool.Run {
	for _, run := range slices.Backward(boot) {
		if run.IsAgents() {
			return &run
		}
	}
	return nil
}

// readEnding reads the end of the agent's own run. With an error it still returns what it could read.
func readEnding(history spool.History, own *spool.Run) (*LastBoot, error) {
	const enoughBatches = 256 // the agent writes two for each sync
	var all []record.Readings
	from := own.LastSeq - min(own.LastSeq, enoughBatches)
	err := history.Read(own.ID, from, func(b *record.Batch, _ []byte) { all = append(all, b.Telemetry...) })
	b := &LastBoot{Boot: own.Boot, Orderly: own.Ended}
	b.UpS = float64(own.OriginNS/1000+b.keepFinal(all)) / 1e6
	return b, err
}
