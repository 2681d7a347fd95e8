package excerpt_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"jetlag/internal/link/console/excerpt"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

func survey(t *testing.T, batches []record.Packed, limit uint64) []*excerpt.Run {
	t.Helper()
	run, err := excerpt.Survey(func(visit func(*record.Batch, []byte)) error {
		var unpacker record.Unpacker
		for _, p := range batches {
			b, err := unpacker.Unpack(p.Data)
			if err != nil {
				return err
			}
			visit(b, p.Data)
		}
		return nil
	}, limit)
	if err != nil {
		t.Fatal(err)
	}
	return []*excerpt.Run{run}
}

// runOf returns a run that has only a manifest.
func runOf(t *testing.T, m *record.Manifest) []*excerpt.Run {
	b := &record.Batch{Version: record.Version, Run: "0123456789abcdef", Kind: record.KindManifest, Manifest: m}
	packed, err := new(record.Packer).Pack(b)
	if err != nil {
		t.Fatal(err)
	}
	return survey(t, []record.Packed{packed}, excerpt.All)
}

func TestWholeGivesTheBatchesBeforeTheLimitUnchanged(t *testing.T) {
	batches := recordtest.Run(t, 2)
	runs := survey(t, batches, 3)
	content, err := excerpt.Whole(runs)
	if err != nil || !bytes.Equal(content, recordtest.File(batches[:3]...)) {
		t.Errorf("%d bytes, %v", len(content), err)
	}
	if r := runs[0]; r.Ended || r.Batches != 3 || r.Bytes != int64(len(content)) {
		t.Errorf("%+v", r)
	}
}

func TestAnExcerptIsARunOfItsOwnWithTheMissAndTheEnd(t *testing.T) {
	const room = 4000
	batches := recordtest.Run(t, 5, 2) // Frame 2,500 misses.
	content, count, err := excerpt.Cut(survey(t, batches, excerpt.All), room)
	if err != nil || count != 1 || len(content) > room {
		t.Fatalf("%d bytes of %d runs, %v", len(content), count, err)
	}
	var frames []int64
	var standing record.Standing
	marked := false
	// The summary comes before the detail, so the batches are out of order.
	err = record.Each(record.NewScanner(bytes.NewReader(content)), func(b *record.Batch, _ []byte) error {
		if b.Run == batches[0].Run {
			t.Error("a batch has the whole run's id")
		}
		switch b.Kind {
		case record.KindManifest:
			marked = excerpt.Is(b.Manifest)
		case record.KindEnd:
			standing = *b.Standing
		case record.KindFrames:
			for f := range b.Frames.All() {
				frames = append(frames, f.Index)
			}
		}
		return nil
	})
	if err != nil || !marked || standing.Frames != 5000 || standing.Misses != 1 {
		t.Errorf("%v, marked %v, standing %+v", err, marked, standing)
	}
	if !slices.Contains(frames, 2500) || !slices.Contains(frames, 4999) || slices.Contains(frames, 1000) {
		t.Errorf("it has the frames %v", frames)
	}
}

func TestTheSameRunGivesTheSameBytes(t *testing.T) {
	labels := map[string]string{} // Go walks a map in a new order each time.
	for i := range 16 {
		labels[fmt.Sprint("label", i)] = "x"
	}
	runs := runOf(t, &record.Manifest{Command: "run", Labels: labels})
	first, _, firstErr := excerpt.Cut(runs, 2000)
	second, _, secondErr := excerpt.Cut(runs, 2000)
	if firstErr != nil || secondErr != nil || !bytes.Equal(first, second) {
		t.Errorf("they differ: %v, %v", firstErr, secondErr)
	}
}

func TestWhyThereIsNoExcerpt(t *testing.T) {
	if _, _, err := excerpt.Cut(runOf(t, &record.Manifest{Command: "run"}), 10); !errors.Is(err, excerpt.ErrNoRoom) {
		t.Errorf("in 10 bytes: %v", err)
	}
	probe := record.Manifest{Command: "probe", Probe: new(record.Probe)}
	if _, _, err := excerpt.Cut(runOf(t, &probe), 2000); !errors.Is(err, excerpt.ErrComparison) {
		t.Errorf("of a probe: %v", err)
	}
}

func TestAnExcerptHasTheWorstMessageWithTheFramesThatItPassed(t *testing.T) {
	stack := recordtest.Stack{Messages: 2000, Extra: func(message, hop int) (extra record.Passage) {
		if hop == recordtest.Planner && (message == 300 || message == 700) {
			extra.Host = time.Duration(message) * 200 * time.Microsecond
		}
		return extra
	}}
	content, _, err := excerpt.Cut(survey(t, recordtest.Pack(t, stack.Batches()...), excerpt.All), 3600)
	if err != nil {
		t.Fatal(err)
	}
	var name string
	var messages, planned []int64
	err = record.Each(record.NewScanner(bytes.NewReader(content)), func(b *record.Batch, _ []byte) error {
		switch {
		case b.Chain != nil:
			name = b.Chain.Name
		case b.Messages != nil:
			for m := range b.Messages.All() {
				messages = append(messages, m.Index)
			}
		case b.Frames != nil && b.Frames.Series == 3:
			for f := range b.Frames.All() {
				planned = append(planned, f.Index)
			}
		}
		return nil
	})
	if err != nil || name != "camera-to-command" || !slices.Contains(messages, 700) || slices.Contains(messages, 500) ||
		!slices.Contains(planned, 700) {
		t.Errorf("%v: %q has the messages %v, and its planner the frames %v", err, name, messages, planned)
	}
}
