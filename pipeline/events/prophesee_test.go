package events

import (
	"strings"
	"testing"
)

func TestPropheseeWords(t *testing.T) {
	row := []Event{{69, 64, 7, true}, {69, 66, 7, true}, {69, 95, 7, true}}
	plain := []uint64{0x80000001_00000000, 0xa0000101_00000000, 0x11420007_80000005}
	swapped := []uint64{0x00000000_80000001, 0x80000005_11420007}
	for name, tc := range map[string]struct {
		data []byte
		want []Event
	}{
		"EVT2 before TIME_HIGH": {
			littleEndian[uint32](evt2Header, 0x10000801, 0x80000001, 0xa0000101, 0x00001002),
			[]Event{{64, 2, 2, false}},
		},
		"EVT2 wrap": {
			littleEndian[uint32](evt2Header, 0x8fffffff, 0x0fc00000, 0x80000000, 0x00400000),
			[]Event{{T: 1<<34 - 1}, {T: 1<<34 + 1}},
		},
		"EVT2 step back": {
			littleEndian[uint32](evt2Header, 0x80000005, 0, 0x80000004, 0),
			[]Event{{T: 320}, {T: 256}},
		},

		"EVT2.1":                   {littleEndian(evt21Header, plain...), row},
		"EVT2.1 legacy in format":  {littleEndian("% format EVT21;endianness=legacy\n", swapped...), row},
		"EVT2.1 legacy on a line":  {littleEndian("% endianness legacy\n% evt 2.1\n", swapped...), row},
		"EVT2.1 from an old model": {littleEndian("% format EVT21\n% system_ID 49\n", swapped...), row},
		"EVT2.1 stated little": {
			littleEndian("% endianness little\n% format EVT21\n% system_ID 49\n", plain...),
			row,
		},

		"EVT3 vectors": {
			littleEndian[uint16](evt3Header, 0x8000, 0x0807, 0x3810, 0x4801, 0x4000, 0x5f80, 0x4001),
			[]Event{{0, 16, 7, true}, {0, 27, 7, true}, {0, 47, 7, true}, {0, 48, 7, true}},
		},
		"EVT3 before its state is known": {
			littleEndian[uint16](evt3Header, 0x2001, 0x6005, 0x8001, 0x2002, 0x0003, 0x4fff, 0x2004),
			[]Event{{4096, 4, 3, false}},
		},
		"EVT3 repeated TIME_HIGH": {
			littleEndian[uint16](evt3Header, 0x8001, 0x6005, 0, 0x8001, 0x2000, 0x8002, 0x2000),
			[]Event{{T: 4101}, {T: 8192}},
		},
		"EVT3 wrap": {
			littleEndian[uint16](evt3Header, 0x8fff, 0x6fff, 0, 0x2000, 0x8000, 0x2000),
			[]Event{{T: 1<<24 - 1}, {T: 1 << 24}},
		},
		"EVT3 step back": {
			littleEndian[uint16](evt3Header, 0x8100, 0, 0x2000, 0x80ff, 0x2000),
			[]Event{{T: 256 << 12}, {T: 255 << 12}},
		},

		"data starts with %": {
			littleEndian[uint16]("% evt 3.0\n", 0x8025, 0x000a, 0x2001),
			[]Event{{0x25 << 12, 1, 10, false}},
		},
		"data starts like a line": {
			littleEndian[uint32]("% evt 2.0\n", 0x800a2025, 0),
			[]Event{{T: 0x0a2025 << 6}},
		},
		"data after end is like text": {
			littleEndian[uint16](evt3Header, 0x2025, 0x6261, 0x0a63, 0x8000, 0x2001),
			[]Event{{0, 1, 0x263, false}},
		},

		"DAT": {littleEndian[uint32](datHeader, 7, 0x10b3c4ff), []Event{{7, 1279, 719, true}}},
		"DAT version 1": {
			littleEndian[uint32]("% Version 1\n\x00\x08", 7, 0x0003df2f),
			[]Event{{7, 303, 239, true}},
		},
		"DAT jitter across wrap": {
			littleEndian[uint32](datHeader, 0xfffffffe, 0, 1, 0, 0xffffffff, 0, 2, 0),
			[]Event{{T: 1<<32 - 2}, {T: 1<<32 + 1}, {T: 1<<32 - 1}, {T: 1<<32 + 2}},
		},
	} {
		t.Run(name, func(t *testing.T) { wantEvents(t, tc.data, Options{}, tc.want...) })
	}
}

func TestPropheseeRefusals(t *testing.T) {
	for want, data := range map[string][]byte{
		`encoding "evt4"`:   littleEndian[uint32]("% format EVT4\n", 0x80000000),
		"names no encoding": littleEndian[uint32]("% system_ID 999\n", 0x80000000),
		"of triggers":       littleEndian[uint32]("% Version 2\n\x0e\x08", 1, 1),
		"not pixel events":  littleEndian[uint32]("% Version 2\n\x01\x24", 1, 1),
		`DAT version "3"`:   littleEndian[uint32]("% Version 3\n\x00\x08", 1, 1),
		"no events":         littleEndian[uint16](evt3Header, 0x8000, 0xa001),
		"limit of 4 MiB":    []byte("% evt 3.0\n" + strings.Repeat("% "+strings.Repeat("x", 999)+"\n", 5000)),
		"may be damaged":    littleEndian[uint32](datHeader, 1, 5000),
	} {
		wantError(t, data, Options{}, want)
	}
}

func TestEVT3VectorBaseCannotOverflowIntoTheSensor(t *testing.T) {
	words := []uint16{0x8000, 0x0000, 0x3000}
	for range 1 << 16 / 8 {
		words = append(words, 0x5000)
	}
	wantError(t, littleEndian(evt3Header, append(words, 0x5001)...), Options{}, "may be damaged")
}
