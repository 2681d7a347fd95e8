package record

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// A place is one text, list or map of a batch.
type place struct {
	name string
	typ  reflect.Type
	// within returns it, and makes whatever leads there.
	within func(*Batch) reflect.Value
}

// places walks the types by itself, so that it also finds what the table lacks.
func places() []place {
	return placesIn(reflect.TypeFor[Batch](), func(b *Batch) reflect.Value { return reflect.ValueOf(b).Elem() })
}

func placesIn(t reflect.Type, within func(*Batch) reflect.Value) (all []place) {
	switch {
	case needsNoLimits(t):
	case t.Kind() == reflect.Pointer:
		return placesIn(t.Elem(), func(b *Batch) reflect.Value {
			v := within(b)
			if v.IsNil() {
				v.Set(reflect.New(t.Elem()))
			}
			return v.Elem()
		})
	case t.Kind() == reflect.Slice:
		return placesIn(t.Elem(), func(b *Batch) reflect.Value {
			v := within(b)
			if v.Len() == 0 {
				v.Set(reflect.MakeSlice(t, 1, 1))
			}
			return v.Index(0)
		})
	case t.Kind() == reflect.Struct:
		for i := range t.NumField() {
			field := t.Field(i)
			own := func(b *Batch) reflect.Value { return within(b).Field(i) }
			if hasText(field.Type) || hasEntries(field.Type) {
				all = append(all, place{name: t.Name() + "." + field.Name, typ: field.Type, within: own})
			}
			all = append(all, placesIn(field.Type, own)...)
		}
	}
	return all
}

func hasEntries(t reflect.Type) bool { return t.Kind() == reflect.Slice || t.Kind() == reflect.Map }

func hasText(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Slice, reflect.Pointer:
		return hasText(t.Elem())
	case reflect.Map, reflect.String:
		return true
	}
	return false
}

// fill gives the place so many entries, if it has any, and its texts so many bytes.
func (p place) fill(b *Batch, entries, length int) {
	text := func(i int) reflect.Value { return reflect.ValueOf(fmt.Sprintf("%0*d", length, i)) }
	v := p.within(b)
	switch p.typ.Kind() {
	case reflect.String:
		v.Set(text(0))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(p.typ, entries, entries))
		for i := 0; i < entries && hasText(p.typ); i++ {
			v.Index(i).Set(text(i))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(p.typ))
		for i := range entries {
			v.SetMapIndex(text(i), reflect.Zero(p.typ.Elem()))
		}
	}
}

func TestEveryTextListAndMapOfABatchHasALimit(t *testing.T) {
	found := map[string]bool{}
	for _, p := range places() {
		found[p.name] = true
		own := limits[p.name]
		if hasText(p.typ) != (own.bytes > 0) || hasEntries(p.typ) != (own.entries > 0) {
			t.Errorf("%s is a %v, and has the limit %+v: mend the table in limits.go", p.name, p.typ, own)
		}
	}
	for name := range limits {
		if !found[name] {
			t.Errorf("there is a limit on %s, which no batch has", name)
		}
	}
}

// unchecked packs batches as a forger would, and reads them back.
type unchecked struct {
	packer   Packer
	unpacker Unpacker
}

func (u *unchecked) read(b *Batch) (*Batch, error) {
	p, err := u.packer.Pack(b)
	if err != nil {
		return nil, err
	}
	return u.unpacker.Unpack(p.Data)
}

// sent returns what a reader gets of a batch that goes through a stream.
func sent(t *testing.T, b Batch) (got []*Batch) {
	t.Helper()
	var u unchecked
	stream := NewStream(func(b *Batch) error {
		back, err := u.read(b)
		got = append(got, back)
		return err
	})
	stream.Send(b)
	if stream.Err() != nil {
		t.Fatalf("a reader refuses what was written: %v", stream.Err())
	}
	return got
}

func TestAReaderTakesEachFieldAtItsLimitAndNamesOneBeyond(t *testing.T) {
	t.Parallel()
	var u unchecked
	for _, p := range places() {
		if p.name == "Batch.Run" {
			continue // It must be a run's id.
		}
		read := func(entries, length int) error {
			b := Batch{Version: Version, Run: someRun}
			p.fill(&b, entries, length)
			_, err := u.read(&b)
			return err
		}
		own := limits[p.name]
		isNamed := func(err error) bool {
			return errors.Is(err, ErrBadBatch) && strings.Contains(err.Error(), p.name+" has")
		}
		if own.bytes > 0 && (read(1, own.bytes) != nil || !isNamed(read(1, own.bytes+1))) {
			t.Errorf("%s: at its length %v, and beyond it %v", p.name, read(1, own.bytes), read(1, own.bytes+1))
		}
		// The decoder itself stops at the longest lists and maps.
		decodes := own.entries > 0 && own.entries < mostEntries && (p.typ.Kind() != reflect.Map || own.entries < 1024)
		if decodes && (read(own.entries, 5) != nil || !isNamed(read(own.entries+1, 5))) {
			t.Errorf("%s: when full %v, and beyond that %v", p.name, read(own.entries, 5), read(own.entries+1, 5))
		}
	}
}

func TestAFileIsRefusedAtItsFirstBatchPastALimit(t *testing.T) {
	sensor := Readings{Name: strings.Repeat("x", 1_000_000)}
	long, _ := encode(t, &Batch{Version: Version, Run: someRun, Kind: KindTelemetry, Telemetry: []Readings{sensor}})
	err := Read(bytes.NewReader(bytes.Repeat(long, 1000)), func(*Batch) { t.Error("it was passed on") })
	if err == nil || !strings.Contains(err.Error(), "Readings.Name has 1000000 bytes, and jetlag writes at most 256") {
		t.Errorf("got %v", err)
	}
}

func TestReadersTakeWhateverAStreamIsGiven(t *testing.T) {
	t.Parallel()
	all := places()
	random := rand.New(rand.NewPCG(20, 1))
	for i, p := range all {
		if p.name == "Batch.Run" {
			continue
		}
		var b, same Batch
		for _, p := range []place{p, all[1+random.IntN(len(all)-1)]} {
			entries := min(limits[p.name].entries+1, 5000)
			length := limits[p.name].bytes + 1 + random.IntN(100)
			if i%2 == 0 {
				entries = min(entries, 5)
			} else if entries > 0 {
				length = 5
			}
			length = min(length, 2<<20/max(entries, 1))
			p.fill(&b, entries, length)
			p.fill(&same, entries, length)
		}
		sent(t, b)
		if !reflect.DeepEqual(b, same) {
			t.Errorf("%s: the writer's own data was changed", p.name)
		}
	}
}

func TestClippingKeepsTheEndsOfATextAndCountsTheRestOfAList(t *testing.T) {
	name := "robot/" + strings.Repeat("眼", 5000) + "#2"
	notes := slices.Repeat([]string{"a note"}, 20)
	got := sent(t, Batch{Kind: KindSeries, Series: &Series{ID: 3, Name: name, Notes: notes}})[0].Series
	head, tail, _ := strings.Cut(got.Name, "...")
	if got.ID != 3 || !strings.HasPrefix(head, "robot/眼") || !strings.HasSuffix(head, "眼") ||
		!strings.HasPrefix(tail, "眼") || !strings.HasSuffix(tail, "眼#2") {
		t.Errorf("got %q", got.Name)
	}
	if !slices.Equal(got.Notes, append(notes[:15], "and 5 more")) {
		t.Errorf("got %q", got.Notes)
	}
}

func TestLongKernelNamesCostNoCall(t *testing.T) {
	t.Parallel()
	calls := slices.Repeat([]Call{{API: "cuLaunchKernel", Name: strings.Repeat("k", 1000), TookUS: 5}}, 512)
	examples := slices.Repeat([]Example{{Calls: calls}}, 6)
	got := sent(t, Batch{Kind: KindSeries, Series: &Series{Name: "node", Examples: examples}})[0].Series
	last := got.Examples[5].Calls[511]
	if got.Name != "node" || last.API != "cuLaunchKernel" || last.TookUS != 5 || !strings.Contains(last.Name, "k...k") {
		t.Errorf("got %+v in %s", last, got.Name)
	}
}

func TestReadingsAndEvidenceAreSplitAndNoneIsLost(t *testing.T) {
	t.Parallel()
	var sensors, gotSensors []Readings
	for i := range 2000 {
		sensors = append(sensors, Readings{Name: fmt.Sprint(i), AtUS: []int64{1}, Values: []float64{2}})
	}
	for _, b := range sent(t, Batch{Kind: KindTelemetry, Telemetry: sensors}) {
		gotSensors = append(gotSensors, b.Telemetry...)
	}
	var evidence, gotEvidence []Evidence
	for i := range int64(30_000) {
		evidence = append(evidence, Evidence{Frame: i, Counts: map[string]int64{CountCPU: i}})
	}
	for _, b := range sent(t, Batch{Kind: KindEvidence, Evidence: evidence}) {
		gotEvidence = append(gotEvidence, b.Evidence...)
	}
	if !reflect.DeepEqual(gotSensors, sensors) || !reflect.DeepEqual(gotEvidence, evidence) {
		t.Errorf("got %d sensors, and evidence on %d frames", len(gotSensors), len(gotEvidence))
	}
}

func TestTheLargestBatchOfFramesIsSmallEnough(t *testing.T) {
	f := Frame{Flags: Stamped | Timed, Split: true, Series: 1, Case: 1}
	for i := range Table {
		*Table[i].field(&f) = math.MaxInt64 >> 20
	}
	columns := NewColumns(time.Nanosecond)
	for ; columns.Takes(&f); f.Index++ {
		columns.Append(&f)
	}
	if b := (Batch{Kind: KindFrames, Frames: columns}); !b.isSmall() {
		t.Errorf("%d frames do not fit", columns.Len())
	}
}
