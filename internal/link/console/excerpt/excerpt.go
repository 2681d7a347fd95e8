package excerpt

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/record"
)

// notePrefix begins the note by which an excerpt's manifest is recognised.
const notePrefix = "an excerpt of run "

// Is reports whether a manifest is an excerpt's.
func Is(m *record.Manifest) bool {
	return slices.ContainsFunc(m.Notes, func(note string) bool { return strings.HasPrefix(note, notePrefix) })
}

// The reasons why there is no excerpt.
var (
	ErrNoRoom     = errors.New("not even the summary fits")
	ErrComparison = errors.New("a probe or a sweep cannot be cut, since its answer needs all its frames")
)

// Cut takes runs, the oldest first. It returns their excerpts in at most room bytes, and how many runs have one.
// The same runs and room always give the same bytes.
//
// An excerpt is a run of its own, so that no inbox or hub can merge it into the whole one. It has the whole run's
// standing, and a gap in its sequence numbers, so that every reader takes it for incomplete.
func Cut(runs []*Run, room int) (content []byte, count int, err error) {
	all := candidates(runs)
	if len(all) == 0 {
		return nil, 0, ErrComparison
	}
	c := cutter{packer: &record.Packer{Reproducible: true}, details: map[*Run]detail{}}
	var chosen selections
	left := room
	for _, s := range all {
		if _, ok := c.details[s.run]; !ok {
			if c.details[s.run], err = s.run.gather(all.of(s.run)); err != nil {
				return nil, 0, err
			}
		}
		if cost := c.cost(s, chosen.of(s.run)); cost <= left {
			chosen = append(chosen, s)
			left -= cost
		}
	}
	// The parts mostly take less room together than apart, but that is not certain.
	for ; len(chosen) > 0; chosen = chosen[:len(chosen)-1] {
		content, count = c.build(chosen)
		if len(content) <= room {
			return content, count, nil
		}
	}
	return nil, 0, ErrNoRoom
}

type cutter struct {
	packer  *record.Packer
	details map[*Run]detail
}

// pack returns bytes that are valid until the next call.
func (c cutter) pack(b *record.Batch) []byte {
	packed, _ := c.packer.Pack(b) // Its options are valid, and no type in a batch can fail to encode.
	return packed.Data
}

// cost returns about how many bytes a selection adds to those of its run that are already chosen.
func (c cutter) cost(s selection, chosen selections) (size int) {
	batches := c.details[s.run].part(selections{s}, chosen).batches()
	if len(chosen) == 0 {
		batches = s.run.withSummary(batches)
	}
	for _, b := range batches {
		b.Version = record.Version
		b.Run = s.run.ID
		size += len(c.pack(&b))
	}
	return size
}

// build puts every summary before any detail, for a log that is cut short.
func (c cutter) build(chosen selections) (content []byte, count int) {
	var details []byte
	for i, s := range chosen {
		if len(chosen[:i].of(s.run)) > 0 {
			continue
		}
		count++
		detail := c.details[s.run].part(chosen.of(s.run), nil)
		for _, b := range c.name(s.run, s.run.withSummary(detail.batches())) {
			if b.Class() == record.ClassSummary {
				content = append(content, c.pack(&b)...)
			} else {
				details = append(details, c.pack(&b)...)
			}
		}
	}
	return append(content, details...), count
}

// name numbers an excerpt's batches, and gives them an id that comes from their content.
func (c cutter) name(r *Run, batches []record.Batch) []record.Batch {
	hash := sha256.New()
	for i := range batches {
		b := &batches[i]
		b.Version = record.Version
		b.Run = r.ID
		b.Seq = uint64(i)
		if i == len(batches)-1 {
			b.Seq = max(r.Batches-1, b.Seq+1) // the gap that marks it as incomplete
		}
		hash.Write(c.pack(b))
	}
	id := hex.EncodeToString(hash.Sum(nil)[:len(r.ID)/2])
	for i := range batches {
		batches[i].Run = id
	}
	return batches
}

// withSummary puts the run's summary around some of its detail.
func (r *Run) withSummary(detail []record.Batch) []record.Batch {
	m := *cmp.Or(r.Manifest, &record.Manifest{})
	m.Excerpt = r.mark()
	if !Is(cmp.Or(r.Manifest, &record.Manifest{})) {
		m.Notes = append([]string{notePrefix + r.ID + ": its worst misses and its last moments"}, m.Notes...)
	}
	batches := []record.Batch{{Kind: record.KindManifest, Manifest: &m}}
	for _, id := range slices.Sorted(maps.Keys(r.series)) {
		if described := r.series[id].described; described != nil && r.needsSeries(described, detail) {
			batches = append(batches, record.Batch{Kind: record.KindSeries, Series: described})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.chains)) {
		if described := r.chains[id].described; described != nil && r.needsChain(described, detail) {
			batches = append(batches, record.Batch{Kind: record.KindChain, Chain: described})
		}
	}
	batches = append(batches, detail...)
	for _, note := range r.notes {
		batches = append(batches, record.Batch{Kind: record.KindNote, Note: note})
	}
	closing := r.closing
	counted := r.counted
	closing.Kind = record.KindTally
	if r.Ended {
		closing.Kind = record.KindEnd
	}
	counted.AtUS = r.lastAt.Microseconds()
	closing.Tally = cmp.Or(closing.Tally, &record.Tally{})
	closing.Standing = cmp.Or(closing.Standing, &counted)
	m.Excerpt.Batches = uint64(len(batches) + 1)
	return append(batches, closing)
}

// mark says of which run an excerpt is, and what that lacks. The run may itself be an excerpt.
func (r *Run) mark() *record.Excerpt {
	if r.Manifest != nil && r.Manifest.Excerpt != nil {
		mark := *r.Manifest.Excerpt
		mark.LackedBatches += mark.Batches - min(r.held, mark.Batches)
		return &mark
	}
	mark := &record.Excerpt{Of: r.ID, LackedBatches: r.Batches - min(r.held, r.Batches)}
	if tally := r.closing.Tally; tally != nil {
		mark.LackedFrames = max(tally.Served-r.counted.Frames, 0)
	}
	return mark
}

// needsSeries keeps the descriptions of a robot's many nodes from taking all the room.
func (r *Run) needsSeries(s *record.Series, detail []record.Batch) bool {
	const few = 8
	hasFrames := func(b record.Batch) bool { return b.Frames != nil && b.Frames.Series == s.ID }
	isTroubled := len(s.Doubts) > 0 || s.Hung || s.Ceased
	isNamed := r.Manifest.Budgets().For(s.Name, s.Owner) != nil
	return len(r.series) <= few || isTroubled || isNamed || slices.ContainsFunc(detail, hasFrames)
}

func (r *Run) needsChain(c *record.Chain, detail []record.Batch) bool {
	hasMessages := func(b record.Batch) bool { return b.Messages != nil && b.Messages.Chain == c.ID }
	return c.Named || slices.ContainsFunc(detail, hasMessages)
}
