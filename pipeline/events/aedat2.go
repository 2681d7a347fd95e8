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

	davisNotPixel  = 1<<31 | 1<<10 // frame and IMU samples; external inputs
	davisUnused    = 0x3ff         // clear in every pixel event
	dvs128NotPixel = 1<<31 | 1<<15 // jAER's special events; sync marks
	dvs128Unused   = 0x7fff0000
)

type chip struct {
	name  string // a part of the jAER class name, in lower case
	davis bool   // else it has the addresses of the DVS128
	size  Size
}

var (
	dvs128       = chip{name: "dvs128", size: Size{128, 128}}
	unknownDAVIS = chip{name: "davis", davis: true}

	chips = []chip{
		dvs128,
		{name: "tmpdiff128", size: Size{128, 128}},
		{name: "davis240", davis: true, size: Size{240, 180}},
		{name: "davis346", davis: true, size: Size{346, 260}},
		{name: "davis640", davis: true, size: Size{640, 480}},
		unknownDAVIS,
	}
)

func openAEDAT2(src source) (*recording, error) {
	chipName, body, complete := parseAEDAT2Header(src.head)
	needed := aedat2RecordSize // to tell a record from a line
	if _, named := namedChip(chipName); !named {
		needed *= layoutSample
	}
	if !complete || src.isFull() && len(body) < chunkBytes || src.canGrow() && len(body) < needed {
		return nil, src.unfinishedHeader()
	}
	chip, err := findChip(chipName, body)
	if err != nil {
		return nil, err
	}
	d := &aedat2{newEventClock()}
	words := &wordStream{in: src.from(body), wordSize: aedat2RecordSize, decode: d.decodeDVS128}
	if chip.davis {
		words.decode = d.decodeDAVIS
	}
	return &recording{format: "aedat2", hints: sizeHints{camera: chip.size}, decoder: words}, nil
}

func parseAEDAT2Header(data []byte) (chipName string, body []byte, complete bool) {
	crlf := false
	for isAEDAT2Line(data, crlf) {
		line, rest, found := bytes.Cut(data, []byte("\n"))
		if !found {
			return "", nil, false
		}
		data = rest
		crlf = bytes.HasSuffix(line, []byte("\r"))
		text := strings.TrimSpace(string(line[1:]))
		if name, ok := strings.CutPrefix(text, "AEChip:"); ok {
			chipName = strings.TrimSpace(name)
		}
		if strings.EqualFold(text, "End of ASCII Header") {
			break
		}
	}
	return chipName, data, true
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

func namedChip(name string) (chip, bool) {
	class := strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	for _, c := range chips {
		if strings.Contains(class, c.name) {
			return c, true
		}
	}
	return chip{}, false
}

// findChip goes by the header's name for the camera, or else by the address bits in use.
func findChip(name string, records []byte) (chip, error) {
	if c, ok := namedChip(name); ok {
		return c, nil
	}
	fitsDVS128 := true
	fitsDAVIS := true
	for ; len(records) >= aedat2RecordSize; records = records[aedat2RecordSize:] {
		address := binary.BigEndian.Uint32(records)
		fitsDVS128 = fitsDVS128 && address&dvs128Unused == 0
		fitsDAVIS = fitsDAVIS && (address&davisNotPixel != 0 || address&davisUnused == 0)
	}
	switch {
	case fitsDVS128 && name == "":
		return dvs128, nil
	case fitsDAVIS && !fitsDVS128:
		return unknownDAVIS, nil
	case name == "":
		return chip{}, fmt.Errorf("the AEDAT 2 header names no camera, "+
			"and the addresses fit neither a DVS128 nor a DAVIS; %s", exportAdvice)
	}
	return chip{}, fmt.Errorf("the AEDAT 2 camera %s is neither a DVS128 nor a DAVIS; %s", quote(name), exportAdvice)
}

// aedat2 decodes the records of jAER's AEDAT 2.0.
type aedat2 struct{ clock eventClock }

func (d *aedat2) decodeDAVIS(records []byte, out []Event) ([]Event, error) {
	for ; len(records) >= aedat2RecordSize; records = records[aedat2RecordSize:] {
		if address := binary.BigEndian.Uint32(records); address&davisNotPixel == 0 {
			t := d.clock.time(binary.BigEndian.Uint32(records[4:]))
			out = append(out, Event{
				T:  t,
				X:  uint16(address >> 12 & 0x3ff),
				Y:  uint16(address >> 22),
				On: address&(1<<11) != 0,
			})
		}
	}
	return out, nil
}

func (d *aedat2) decodeDVS128(records []byte, out []Event) ([]Event, error) {
	for ; len(records) >= aedat2RecordSize; records = records[aedat2RecordSize:] {
		address := binary.BigEndian.Uint32(records)
		if address&dvs128Unused != 0 {
			return out, fmt.Errorf(`address %#08x cannot be from a DVS128: `+
				`the file is damaged, or its "# AEChip:" line is wrong or missing`, address)
		}
		if address&dvs128NotPixel == 0 {
			t := d.clock.time(binary.BigEndian.Uint32(records[4:]))
			out = append(out, Event{
				T:  t,
				X:  uint16(address >> 1 & 0x7f),
				Y:  uint16(address >> 8),
				On: address&1 != 0,
			})
		}
	}
	return out, nil
}
