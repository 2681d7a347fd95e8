package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/files"
)

// mostGaps bounds what a sender can make a run's index cost. A day of summaries alone has a tenth as many.
const mostGaps = 1 << 20

// A runFile takes batches as they come, and is sorted from time to time.
type runFile struct {
	folder     *files.Folder
	name, path string
	file       *os.File
	held       record.Spans
	batches    uint64 // in the whole run, once its end is known
	disordered bool
	sorter     *time.Timer
	usedAt     time.Time
}

// A place is where a batch lies.
type place struct {
	seq          uint64
	offset, size int64
}

// openRunFile also mends what a killed receiver left: a torn batch, or some out of order.
func openRunFile(folder *files.Folder, name string, create bool) (*runFile, error) {
	file, err := folder.Append(name, create)
	if err != nil {
		return nil, err
	}
	r := &runFile{folder: folder, name: name, path: folder.Path(name), file: file, usedAt: time.Now()}
	if err := r.load(); err != nil {
		return nil, errors.Join(err, r.file.Close())
	}
	return r, nil
}

func (r *runFile) load() error {
	var soundBytes int64
	err := r.scan(func(b *record.Batch, at place) {
		r.note(b)
		soundBytes += at.size
	})
	if err != nil {
		return err
	}
	size, err := r.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	r.disordered = r.disordered || size != soundBytes
	sortErr := r.sort()
	// What a killed receiver wrote last may not be on the disk yet.
	return errors.Join(sortErr, r.file.Sync(), r.folder.Sync())
}

func (r *runFile) scan(visit func(*record.Batch, place)) error {
	scanner := record.NewScanner(io.NewSectionReader(r.file, 0, math.MaxInt64))
	err := record.Each(scanner, func(b *record.Batch, data []byte) error {
		_, offset := scanner.Last()
		visit(b, place{seq: b.Seq, offset: offset, size: int64(len(data))})
		return nil
	})
	if err != nil && !errors.Is(err, record.ErrNotRunFile) {
		return fmt.Errorf("%s: %w", r.path, err)
	}
	return nil
}

func (r *runFile) note(b *record.Batch) {
	r.disordered = r.disordered || len(r.held) > 0 && b.Seq < r.held[len(r.held)-1].To
	r.held.Add(b.Seq)
	if b.Kind == record.KindEnd {
		r.batches = b.Seq + 1
	}
}

func (r *runFile) isWhole() bool { return len(r.held) == 1 && r.held[0] == record.Span{To: r.batches} }

func (r *runFile) isThere() bool { return r.folder.Has(r.name, r.file) }

func (r *runFile) append(b *record.Batch, data []byte) error {
	if len(r.held) >= mostGaps && !r.held.Has(b.Seq-1) && !r.held.Has(b.Seq+1) {
		return fmt.Errorf("%s has too many gaps: move it away, and the rest goes to a new file", r.path)
	}
	if free, scarce := record.FreeSpace(r.file); scarce {
		return fmt.Errorf("the disk of %s has only %d kB left: free some space", r.path, free/1000)
	}
	_, err := r.file.Write(data)
	if err == nil {
		err = r.file.Sync()
	}
	if err != nil {
		r.disordered = true // sorting takes a torn batch out
		return err
	}
	r.note(b)
	return nil
}

// sortPause grows with the file, since sorting rewrites all of it, and a live run is forever a little out of order.
func (r *runFile) sortPause() time.Duration {
	const rewrittenPerSecond = 100_000
	size, _ := r.file.Seek(0, io.SeekEnd) // if the file is broken, sorting reports it
	return time.Duration(max(2, size/rewrittenPerSecond)) * time.Second
}

// sort replaces the file, in one step, by one with the same batches in order.
func (r *runFile) sort() error {
	if !r.disordered || !r.isThere() {
		return nil
	}
	var places []place
	if err := r.scan(func(_ *record.Batch, at place) { places = append(places, at) }); err != nil {
		return err
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.seq, b.seq) })
	places = slices.CompactFunc(places, func(a, b place) bool { return a.seq == b.seq })

	sorted, err := r.folder.Rewrite(r.name, func(out io.Writer) error {
		for _, at := range places {
			if _, err := io.Copy(out, io.NewSectionReader(r.file, at.offset, at.size)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	old := r.file
	r.file = sorted
	r.disordered = false
	return errors.Join(r.folder.Sync(), old.Close())
}
