package record

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// largestWritten leaves room for the run's id and the sequence number, for a standing, and for zstd's framing.
const largestWritten = MaxBatchSize - 48<<10

// fitted returns one or more batches that readers take, with as much of this one's content as they can hold.
// Readings and evidence are split, and are never left out.
func (b Batch) fitted() []Batch {
	// A batch of frames or messages has no text, and its Takes keeps it small.
	if b.Frames != nil || b.Messages != nil || b.checkLimits() == nil && b.isSmall() {
		return []Batch{b}
	}
	first, second := b, b
	switch {
	case len(b.Telemetry) > 1:
		first.Telemetry, second.Telemetry = halves(b.Telemetry)
	case len(b.Evidence) > 1:
		first.Evidence, second.Evidence = halves(b.Evidence)
	default:
		return []Batch{b.clipped()}
	}
	return append(first.fitted(), second.fitted()...)
}

func halves[T any](list []T) (first, second []T) { return list[:len(list)/2], list[len(list)/2:] }

// isSmall reports whether the batch as a whole is within what readers decode.
func (b *Batch) isSmall() bool {
	if b.Msgsize() <= mostParts { // Each part takes a byte at least.
		return true
	}
	plain, err := b.MarshalMsg(nil)
	return err == nil && len(plain) <= largestWritten && decodesCheaply(plain)
}

// clipped returns a copy that is within the limits. While that is too large as a whole, its longest texts get shorter.
func (b Batch) clipped() Batch {
	for longest := pageBytes; longest >= wordBytes; longest /= 2 {
		b = limitedField{}.clip(reflect.ValueOf(b), longest).Interface().(Batch)
		if b.isSmall() {
			break
		}
	}
	return b
}

// clip returns a copy of the field's value, or of a part of that, within its limit and with no text beyond longest.
func (f limitedField) clip(v reflect.Value, longest int) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	if v.IsZero() {
		return out
	}
	switch v.Kind() {
	case reflect.String:
		out.SetString(clipText(v.String(), min(f.bytes, longest)))
	case reflect.Pointer:
		out.Set(f.clip(v.Elem(), longest).Addr())
	case reflect.Struct:
		for _, inner := range limitedFields()[v.Type()] {
			out.Field(inner.index).Set(inner.clip(v.Field(inner.index), longest))
		}
	case reflect.Slice:
		kept := min(v.Len(), f.entries)
		out.Set(reflect.MakeSlice(v.Type(), kept, kept))
		for i := range kept {
			out.Index(i).Set(f.clip(v.Index(i), longest))
		}
		if texts, ok := out.Interface().([]string); ok && kept < v.Len() {
			texts[kept-1] = fmt.Sprintf("and %d more", v.Len()-kept+1)
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		out.Set(reflect.MakeMap(v.Type()))
		for _, key := range keys[:min(len(keys), f.entries)] {
			out.SetMapIndex(f.clip(key, longest), f.clip(v.MapIndex(key), longest))
		}
	}
	return out
}

// clipText leaves out the middle, since like names differ at their ends, and an error ends with its remedy.
func clipText(text string, most int) string {
	if len(text) <= most {
		return text
	}
	const mark = "..."
	kept := (most - len(mark)) / 2
	return strings.ToValidUTF8(text[:kept]+mark+text[len(text)-kept:], "") // The cuts may have split characters.
}
