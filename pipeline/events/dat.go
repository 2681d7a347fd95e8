package events

import (
	"encoding/binary"
	"fmt"
)

const (
	datPrefixSize = 2 // after the header: the records' type, then their size
	datRecordSize = 8

	datEvent2D = 0x00
	datEventCD = 0x0c
	datTrigger = 0x0e
)

// dat decodes Prophesee's DAT: a time, then x, y and polarity packed from the lowest bit up.
type dat struct {
	clock        eventClock
	xBits, yBits uint
}

func isDAT(header propheseeHeader, body []byte, given string) bool {
	if len(body) < datPrefixSize {
		return false
	}
	declared := header["version"] != "" || header["data"] != "" // "% Data file containing CD events."
	prefixed := body[1] == datRecordSize && (body[0] == datEvent2D || body[0] == datEventCD || body[0] == datTrigger)
	switch {
	case header.statedEncoding() != "" || given != "" && given != "dat":
		return declared && prefixed
	case header.encoding() != "":
		return declared
	}
	return declared || prefixed
}

func newDAT(header propheseeHeader, body []byte) (*dat, error) {
	const advice = "use the one whose name ends in _cd.dat or _td.dat"
	kind := body[0]
	size := body[1]
	switch {
	case kind == datTrigger:
		return nil, fmt.Errorf("%w: this DAT file is of triggers; %s", errNoEvents, advice)
	case kind != datEvent2D && kind != datEventCD || size != datRecordSize:
		return nil, fmt.Errorf("this DAT file holds records of type %d and %d bytes, not pixel events; %s",
			kind, size, advice)
	}
	switch version := header["version"]; version {
	case "0", "1":
		return &dat{clock: newEventClock(), xBits: 9, yBits: 8}, nil
	case "2", "":
		return newDAT2(), nil
	default:
		return nil, fmt.Errorf("DAT version %s is not supported; %s", quote(version), exportAdvice)
	}
}

func newDAT2() *dat { return &dat{clock: newEventClock(), xBits: 14, yBits: 14} }

func (d *dat) decode(records []byte, out []Event) ([]Event, error) {
	for ; len(records) >= datRecordSize; records = records[datRecordSize:] {
		address := binary.LittleEndian.Uint32(records[4:])
		out = append(out, Event{
			T:  d.clock.time(binary.LittleEndian.Uint32(records)),
			X:  uint16(address & (1<<d.xBits - 1)),
			Y:  uint16(address >> d.xBits & (1<<d.yBits - 1)),
			On: address>>(d.xBits+d.yBits)&1 != 0,
		})
	}
	return out, nil
}
