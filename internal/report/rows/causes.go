package rows

import (
	"encoding/json"
	"errors"
	"io"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/sys/spill"
)

// attributions holds the causes of one series or chain, by rising frame. All are added before any is asked for.
type attributions struct {
	kept  spill.Buffer
	added causes.Attribution // the latest that is not idle

	in      *json.Decoder
	next    *causes.Attribution // nil after the last
	current causes.Attribution  // the latest that has been read, and is not idle
}

func (b *attributions) add(next causes.Attribution) {
	if !next.Idle {
		if next.Cause == b.added.Cause && next.Hop == b.added.Hop {
			return // The one before holds on.
		}
		b.added = next
	}
	_ = json.NewEncoder(&b.kept).Encode(next) // The buffer keeps the error for rewind.
}

func (b *attributions) rewind() error {
	contents, err := b.kept.Contents()
	if err != nil {
		return err
	}
	b.in = json.NewDecoder(contents)
	b.current = causes.Attribution{}
	return b.advance()
}

func (b *attributions) advance() error {
	b.next = nil
	if err := b.in.Decode(&b.next); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// explain gives a row the causes of its miss and of the periods before it, if it has those. It may be called on nil.
func (b *attributions) explain(row *Row) error {
	if b == nil || !row.IsBad() {
		return nil
	}
	// Periods with no frame were swallowed by an earlier frame's incident, unless they are one of their own.
	swallowedBy := b.current
	var idle *causes.Attribution
	for b.next != nil && b.next.Frame <= row.Index {
		switch isEarlier := b.next.Frame < row.Index; {
		case b.next.Idle && !isEarlier:
			idle = b.next
		case b.next.Idle:
		case isEarlier:
			swallowedBy = *b.next
			b.current = *b.next
		default:
			b.current = *b.next
		}
		if err := b.advance(); err != nil {
			return err
		}
	}
	if idle == nil {
		idle = &swallowedBy
	}
	if row.Missing > 0 {
		row.MissingCause = idle.Cause
	}
	if row.Missed() {
		row.Cause = b.current.Cause
	}
	if row.Cause != "" && row.Chain != nil {
		row.Hop = row.Chain.HopAt(b.current.Hop).Name
	}
	return nil
}
