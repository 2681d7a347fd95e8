package events

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

const (
	aedat2RecordSize = 8 // a big-endian address, then a big-endian time

	// layoutSample is how many records of a live stream are awaited where only they can tell the camera.
	layoutSample = 16
)

func openAEDAT2(src source, given string) (*recording, error) {
	header, body, complete := parseAEDAT2Header(src.head)
	chip, named := namedChip(header.chipName)
	if layout, ok := namedChip(given); ok && (!named || layout.addresses != chip.addresses) {
		chip, named = layout, true
	}
	needed := aedat2RecordSize // to tell a record from a line
	if !named {
		needed *= layoutSample
	}
	if !complete || src.isFull() && len(body) < chunkBytes || src.canGrow() && len(body) < needed {
		return nil, src.unfinishedHeader()
	}
	rec := &recording{format: "aedat2"}
	if !named {
		var err error
		if chip, err = guessChip(header, body, rec.warnf); err != nil {
			return nil, err
		}
	}
	d := &aedat2{chip: chip, clock: newEventClock(), skipped: &rec.skipped}
	rec.hints.camera = chip.size
	rec.decoder = &wordStream{in: src.from(body), wordSize: aedat2RecordSize, decode: d.decode}
	return rec, nil
}

type aedat2Header struct {
	chipName string
	byV2E    bool // the simulator v2e wrote it, which names no camera
}

func parseAEDAT2Header(data []byte) (header aedat2Header, body []byte, complete bool) {
	crlf := false
	for isAEDAT2Line(data, crlf) {
		line, rest, found := bytes.Cut(data, []byte("\n"))
		if !found {
			return header, nil, false
		}
		data = rest
		crlf = bytes.HasSuffix(line, []byte("\r"))
		text := strings.TrimSpace(string(line[1:]))
		if name, ok := strings.CutPrefix(text, "AEChip:"); ok {
			header.chipName = strings.TrimSpace(name)
		}
		header.byV2E = header.byV2E || strings.Contains(text, "AEDat2Output in v2e")
		if strings.EqualFold(text, "End of ASCII Header") {
			break
		}
	}
	return header, data, true
}

// isAEDAT2Line tells a header line from a DAVIS event in rows 140 to 143, whose address also
// starts with '#' but ends in a zero byte.
func isAEDAT2Line(data []byte, crlf bool) bool {
	if bytes.HasPrefix(data, []byte("#\n")) {
		return !crlf || bytes.HasPrefix(data[2:], []byte("#"))
	}
	start, _, _ := bytes.Cut(data[:min(len(data), aedat2RecordSize)], []byte("\n"))
	return bytes.HasPrefix(start, []byte("#")) && !slices.ContainsFunc(start, isControl)
}

// aedat2 decodes the records of jAER's AEDAT 2.0.
type aedat2 struct {
	chip
	clock   eventClock
	skipped *Skipped
}

func (d *aedat2) decode(records []byte, out []Event) ([]Event, error) {
	for ; len(records) >= aedat2RecordSize; records = records[aedat2RecordSize:] {
		address := binary.BigEndian.Uint32(records)
		switch {
		case address&d.unused != 0:
			return out, fmt.Errorf("address %#08x cannot be from a %s: the file is damaged, or from another camera; %s",
				address, strings.ToUpper(d.name), layoutAdvice)
		case address&notPixel != 0:
			d.skipped.Other++
		case address&d.trigger != 0:
			d.skipped.Triggers++
		default:
			x, y := d.position(address)
			t := d.clock.time(binary.BigEndian.Uint32(records[4:]))
			out = append(out, Event{T: t, X: x, Y: y, On: address&d.polarity != 0})
		}
	}
	return out, nil
}
