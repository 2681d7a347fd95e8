package outbox_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"jetlag/internal/link/outbox"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

// drain takes and acknowledges all there is, and checks that each batch is unchanged.
func drain(t *testing.T, o *outbox.Outbox, run []record.Packed) (order []uint64) {
	t.Helper()
	for p, ok := o.Next(); ok; p, ok = o.Next() {
		order = append(order, p.Seq)
		if !bytes.Equal(p.Data, run[p.Seq].Data) {
			t.Errorf("batch %d has changed", p.Seq)
		}
		o.Ack(p.ID)
	}
	return order
}

func TestSummariesGoFirstAndThenMisses(t *testing.T) {
	run := recordtest.Run(t, 4, 2) // its frames are the batches 1, 3, 5 and 7
	for _, path := range []string{filepath.Join(t.TempDir(), "r"), os.DevNull} {
		file, err := os.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		o := outbox.Follow(path)
		write := func(batches []record.Packed) {
			for _, p := range batches {
				if _, err := file.Write(p.Data); err != nil {
					t.Fatal(err)
				}
				o.Add(p)
			}
			<-o.Ready()
		}
		write(run[:3])
		order := drain(t, o, run)
		write(run[3:])
		order = append(order, drain(t, o, run)...)
		if !slices.Equal(order, []uint64{0, 2, 1, 4, 6, 8, 9, 5, 3, 7}) {
			t.Errorf("%s: %v", path, order)
		}
		if o.Count() != (outbox.Count{Added: 10, Acked: 10}) || o.HasFile() == (path == os.DevNull) {
			t.Errorf("%s: %+v", path, o.Count())
		}
		_ = file.Close()
		_ = o.Close()
	}
}

func TestWithNoFileOldDetailIsDroppedAndCounted(t *testing.T) {
	o := outbox.Follow(os.DevNull)
	detail := slices.Repeat([]record.Class{record.ClassDetail}, 4)
	for seq, class := range append([]record.Class{record.ClassSummary, record.ClassMiss}, detail...) {
		o.Add(record.Packed{ID: record.ID{Seq: uint64(seq)}, Class: class, Data: make([]byte, 1<<20)})
	}
	var order []uint64
	for p, ok := o.Next(); ok; p, ok = o.Next() {
		order = append(order, p.Seq)
	}
	if !slices.Equal(order, []uint64{0, 1, 4, 5}) || o.Count() != (outbox.Count{Added: 6, Dropped: 2}) {
		t.Errorf("%v, %+v", order, o.Count())
	}
}

func TestAFileThatIsCutMeanwhileIsNotCalledDelivered(t *testing.T) {
	run := recordtest.Run(t, 1)
	path := filepath.Join(t.TempDir(), "r")
	if err := os.WriteFile(path, recordtest.File(run...), 0o600); err != nil {
		t.Fatal(err)
	}
	o, err := outbox.Open(path)
	if err != nil || os.Truncate(path, int64(len(run[0].Data))) != nil {
		t.Fatal(err)
	}
	defer o.Close()
	drain(t, o, run)
	if o.Count() != (outbox.Count{Added: 4, Acked: 1, Dropped: 3}) {
		t.Errorf("%+v", o.Count())
	}
}

func TestAFileThatIsOutOfOrderIsSentWhole(t *testing.T) {
	run := recordtest.Run(t, 1)
	path := filepath.Join(t.TempDir(), "r")
	if err := os.WriteFile(path, recordtest.File(run[0], run[3], run[2], run[1]), 0o600); err != nil {
		t.Fatal(err)
	}
	o, err := outbox.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer o.Close()
	drain(t, o, run)
	if o.Count() != (outbox.Count{Added: 4, Acked: 4}) {
		t.Errorf("%+v", o.Count())
	}
}
