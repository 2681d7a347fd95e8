package hub

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
)

// A download puts a run in order one part at a time, through a file, since the batches lie as they arrived.
type download struct {
	*Hub
	board, run string
	until      uint64 // the stream's end when it began
	scratch    *os.File
	unpacker   record.Unpacker
}

// A place is where a batch lies in the scratch file.
type place struct{ offset, size int64 }

// WriteRun writes the board's own bytes.
func (h *Hub) WriteRun(ctx context.Context, board, run string, to io.Writer) (err error) {
	if natslink.CheckName(board) != nil || !record.IsRunID(run) {
		return fleet.ErrUnknown
	}
	d := &download{Hub: h, board: board, run: run}
	parts, err := d.parts(ctx)
	if err != nil {
		return err
	}
	if d.scratch, err = os.CreateTemp(h.Scratch, "download"); err != nil {
		return err
	}
	defer d.scratch.Close()
	if err := os.Remove(d.scratch.Name()); err != nil {
		return err
	}
	begun := false
	for _, part := range parts {
		places, err := d.fetch(ctx, part)
		if err != nil {
			return err
		}
		for _, seq := range slices.Sorted(maps.Keys(places)) {
			if !begun && seq > 0 { // The run's first batch has aged out, or has not come.
				if err := d.writeManifest(ctx, to); err != nil {
					return err
				}
			}
			begun = true
			at := places[seq]
			if _, err := io.Copy(to, io.NewSectionReader(d.scratch, at.offset, at.size)); err != nil {
				return err
			}
		}
	}
	if !begun {
		return fleet.ErrUnknown
	}
	return nil
}

// retained returns where the stream has batches of a board's run, or with "*" of all its runs, and the stream's end.
func (h *Hub) retained(ctx context.Context, board, run string) (addresses []natslink.Address, end uint64, _ error) {
	stream, err := h.js.Stream(ctx, natslink.Stream) // of its own, since Info is not safe to share
	if err != nil {
		return nil, 0, err
	}
	subjects := natslink.Batches(natslink.Token(board), run, "*", "*")
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(subjects))
	if err != nil {
		return nil, 0, err
	}
	for subject := range info.State.Subjects {
		if at, ok := natslink.ParseSubject(subject); ok {
			addresses = append(addresses, at)
		}
	}
	return addresses, info.State.LastSeq, nil
}

func (d *download) parts(ctx context.Context) (parts []uint64, _ error) {
	addresses, end, err := d.retained(ctx, d.board, d.run)
	if err != nil {
		return nil, err
	}
	for _, at := range addresses {
		parts = append(parts, at.Part)
	}
	d.until = end
	slices.Sort(parts)
	return slices.Compact(parts), nil
}

// fetch reads a part into the scratch file. Of each batch, it takes the first that is sound.
func (d *download) fetch(ctx context.Context, part uint64) (map[uint64]place, error) {
	subject := natslink.Batches(natslink.Token(d.board), d.run, strconv.FormatUint(part, 10), "*")
	places := map[uint64]place{}
	from := uint64(1) // in the stream
	var offset int64  // in the scratch file
	for {
		m, err := getMessage(ctx, d.js.Conn(), natslink.Stream, natslink.NextRequest(subject, from))
		if err != nil || m == nil || m.Seq > d.until {
			return places, err
		}
		from = m.Seq + 1
		if _, b, err := natslink.Open(&d.unpacker, m.Subject, m.Data); err == nil && places[b.Seq].size == 0 {
			if _, err := d.scratch.WriteAt(m.Data, offset); err != nil {
				return nil, errors.Join(err, errors.New("free some space in the hub's data folder"))
			}
			places[b.Seq] = place{offset, int64(len(m.Data))}
			offset += int64(len(m.Data))
		}
	}
}

func (d *download) writeManifest(ctx context.Context, to io.Writer) error {
	var stored runRecord
	_, err := d.runs.get(ctx, runKey(fleet.ID{Name: d.board}, d.run), &stored)
	if err == nil && stored.Manifest != nil {
		_, err = to.Write(stored.Manifest)
	}
	return err
}
