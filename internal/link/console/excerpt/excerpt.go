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

// notePrefix begins the manifest's note that tells an excerpt.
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

// Cut returns excerpts of runs, which come from the oldest, in at most room bytes, and how many runs have one.
// The same runs and room always give the same bytes.
//
// An excerpt is a run of its own, so that no inbox or hub can merge it into the whole one. It has the whole run's
// standing, and a gap in its sequence numbers, so that every reader takes it for incomplete.
func Cut(runs []*Run, room int) (content []byte, count int, err error) {
	all := wishesFor(runs)
	if len(all) == 0 {
		return nil, 0, ErrComparison
	}
	c := cutter{packer: &record.Packer{Reproducible: true}, details: map[*Run]detail{}}
	var granted wishes
	left := room
	for _, w := range all {
		if _, ok := c.details[w.run]; !ok {
			if c.details[w.run], err = w.run.gather(all.of(w.run)); err != nil {
				return nil, 0, err
			}
		}
		if cost := c.cost(w, granted.of(w.run)); cost <= left {
			granted = append(granted, w)
			left = left - cost
		}
	}
	// The parts mostly take less room together than apart, but that is not certain.
	for ; len(granted) > 0; granted = granted[:len(granted)-1] {
		content, count = c.build(granted)
		if len(content) <= room {
			return content, count, nil
		}
	}
	return nil, 0, ErrNoRoom
}

func (ws wishes) of(r *Run) wishes { return filter(ws, func(w *wish) bool { return w.run == r }) }

type cutter struct {
	packer  *record.Packer
	details map[*Run]detail
}

// pack returns bytes that are valid until the next call.
func (c cutter) pack(b *record.Batch) []byte {
	packed, _ := c.packer.Pack(b) // Its options are valid, and no type in a batch can fail to encode.
	return packed.Data
}

// cost returns about how many bytes a wish adds to those of its run that are granted.
func (c cutter) cost(w wish, granted wishes) (size int) {
	batches := c.details[w.run].part(wishes{w}, granted).batches()
	if len(granted) == 0 {
		batches = w.run.framing(batches)
	}
	for _, b := range batches {
		b.Version = record.Version
		b.Run = w.run.ID
		size += len(c.pack(&b))
	}
	return size
}

// build puts every summary before any detail, for a log that is cut short.
func (c cutter) build(granted wishes) (content []byte, count int) {
	var details []byte
	for i, w := range granted {
		if len(granted[:i].of(w.run)) > 0 {
			continue
		}
		count++
		for _, b := range c.name(w.run, w.run.framing(c.details[w.run].part(granted.of(w.run), nil).batches())) {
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
			b.Seq = max(r.Batches-1, b.Seq+1)
		}
		hash.Write(c.pack(b))
	}
	for i := range batches {
		batches[i].Run = hex.EncodeToString(hash.Sum(nil)[:len(r.ID)/2])
	}
	return batches
}

// framing puts the run's summary around some of its detail.
func (r *Run) framing(detail []record.Batch) []record.Batch {
	m := *cmp.Or(r.Manifest, &record.Manifest{})
	m.Notes = append([]string{notePrefix + r.ID + ": its worst misses and its last moments"}, m.Notes...)
	batches := []record.Batch{{Kind: record.KindManifest, Manifest: &m}}
	for _, pipeline := range slices.Sorted(maps.Keys(r.series)) {
		if p := r.series[pipeline].described; p != nil {
			brief := *p
			brief.Examples = nil
			batches = append(batches, record.Batch{Kind: record.KindSeries, Series: &brief})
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
	return append(batches, closing)
}
