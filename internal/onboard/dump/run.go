package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/link/console/excerpt"
	"jetlag/internal/link/inbox"
	"jetlag/internal/onboard/doctor"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// boardPrefix begins a line before the batches of a spool's dump, which has the board's name. The runs there may have
// been recorded under other names, as in a container. To a reader of batches the line is damage, which it passes over.
const boardPrefix = "board="

// Run is one run of a dump, as far as it has arrived.
type Run struct {
	ID string

	board    string
	dump     int  // the place of its dump in the logs
	arrived  bool // its dump is whole
	batches  map[uint64][]byte
	manifest *record.Manifest
	standing record.Standing // the latest
	served   int64           // frames, by its latest tally
	ended    bool
}

// runsOf returns the runs in a dump's content, which has zeros where lines were lost.
func runsOf(content []byte, dump int, whole bool) (runs []*Run, _ error) {
	var board []byte
	if rest, isNamed := bytes.CutPrefix(content, []byte(boardPrefix)); isNamed {
		if name, _, ends := bytes.Cut(rest, []byte("\n")); ends && !bytes.Contains(name, []byte{0}) {
			board = name
		}
	}
	byID := map[string]*Run{}
	batches := record.NewScanner(bytes.NewReader(bytes.TrimLeft(content, "\x00")))
	err := record.Each(batches, func(b *record.Batch, data []byte) error {
		if !record.IsRunID(b.Run) {
			return nil
		}
		if byID[b.Run] == nil {
			r := &Run{ID: b.Run, board: string(board), dump: dump, arrived: whole, batches: map[uint64][]byte{}}
			byID[b.Run] = r
			runs = append(runs, r)
		}
		byID[b.Run].add(b, data)
		return nil
	})
	if errors.Is(err, record.ErrNotRunFile) {
		return nil, nil
	}
	return runs, err
}

func (r *Run) add(b *record.Batch, data []byte) {
	r.batches[b.Seq] = bytes.Clone(data)
	r.ended = r.ended || b.End != nil
	if b.Manifest != nil {
		r.manifest = b.Manifest
		r.board = cmp.Or(r.board, b.Manifest.Host.Name)
	}
	if b.Tally != nil {
		r.served = b.Tally.Served
	}
	if b.Standing != nil {
		r.standing = *b.Standing
	}
}

// inOrder returns its packed batches.
func (r *Run) inOrder() (batches [][]byte) {
	for _, seq := range slices.Sorted(maps.Keys(r.batches)) {
		batches = append(batches, r.batches[seq])
	}
	return batches
}

// Content returns it as a run file.
func (r *Run) Content() []byte { return slices.Concat(r.inOrder()...) }

func (r *Run) isExcerpt() bool { return r.manifest != nil && excerpt.Is(r.manifest) }

// origin is the id that the run has on the board.
func (r *Run) origin() string {
	if r.manifest != nil && r.manifest.Excerpt != nil {
		return r.manifest.Excerpt.Of
	}
	return r.ID
}

// sender is what its file is named after. An excerpt has another name, so that it is never mixed with the whole run.
func (r *Run) sender() string {
	if r.isExcerpt() {
		return "excerpt-" + r.board
	}
	return r.board
}

// FileName returns the name that jetlag receive gives it.
func (r *Run) FileName() string { return inbox.FileName(r.sender(), r.ID) }

func (r *Run) isSensors() bool { return r.manifest.Kind() == record.AgentRun }

// String says in one line which run it is.
func (r *Run) String() string {
	return termtext.Line(fmt.Sprintf("%s, run %.8s: %s", cmp.Or(r.board, "a board"), r.origin(), r.holds()))
}

func (r *Run) holds() string {
	s := r.standing
	switch {
	case r.isSensors():
		return "the board's sensors"
	case len(s.Chains) > 0 && s.Chains[0].BadShare() > 0:
		return "a chain that missed"
	case s.Misses+s.Missing > 0:
		bad := termtext.Count(s.Misses + s.Missing)
		return fmt.Sprintf("%s of %s frames missed or missing", bad, termtext.Count(s.Frames+s.Missing))
	case s.Doubt != nil:
		return "in doubt"
	case r.served > 0:
		return termtext.Count(r.served) + " frames"
	}
	return "no count of frames"
}

// LastSeconds tells of the supply and the heat at the end of the board's sensors, as doctor did on the board.
// It is empty for any other run, and where the last readings may have been lost.
func (r *Run) LastSeconds() string {
	if !r.isSensors() || !r.arrived {
		return ""
	}
	// Only the latest batches are held, since readings pack very tightly.
	const enoughBatches = 256
	batches := r.inOrder()
	var readings []record.Readings
	var unpacker record.Unpacker
	for _, data := range batches[max(len(batches)-enoughBatches, 0):] {
		if b, err := unpacker.Unpack(data); err == nil {
			readings = append(readings, b.Telemetry...)
		}
	}
	rows := doctor.LastSeconds(readings)
	if len(rows) == 0 {
		return ""
	}
	return "Up to its last reading:\n" + strings.Join(rows, "\n") + "\n"
}

// urgency is higher for a run that should be read sooner.
func (r *Run) urgency() int {
	switch s := r.standing; {
	case s.HasMiss() || s.Missing > 0 || s.Doubt != nil:
		return 3
	case !r.ended && r.isSensors():
		return 2 // It may have a power cut's last readings.
	case !r.isSensors():
		return 1
	}
	return 0
}

// tellsMore compares two copies of one run. An intact one wins, then a later one, and then a larger one.
func (r *Run) tellsMore(other *Run) bool {
	if r.arrived != other.arrived {
		return r.arrived
	}
	byAge := cmp.Compare(r.served, other.served)
	if r.isSensors() {
		byAge = cmp.Compare(r.standing.AtUS, other.standing.AtUS)
	}
	return cmp.Or(byAge, cmp.Compare(len(r.Content()), len(other.Content()))) >= 0
}

// toRead returns the best copy of each run. Those of the latest dump lead, since a terminal may add to one log for
// weeks, and of one dump the most urgent.
func (l Logs) toRead() (runs []*Run) {
	for _, r := range l.Runs {
		at := slices.IndexFunc(runs, func(other *Run) bool { return other.origin() == r.origin() })
		if at < 0 {
			runs = append(runs, r)
		} else if r.tellsMore(runs[at]) {
			runs[at] = r
		}
	}
	slices.SortStableFunc(runs, func(a, b *Run) int {
		return cmp.Or(cmp.Compare(b.dump, a.dump), cmp.Compare(b.urgency(), a.urgency()))
	})
	return runs
}
