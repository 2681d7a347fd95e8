package events

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/testkit/testenv"
)

func TestAEDAT2Records(t *testing.T) {
	const bare = "#!AER-DAT2.0\r\n"
	for name, tc := range map[string]struct {
		data []byte
		want Event
	}{
		"DVS128 and a sync mark":    {bigEndian(dvs128Header, 0x8000, 4, 0x7f03, 5), Event{5, 1, 127, true}},
		"DVS128 by its addresses":   {bigEndian(bare, 0x0504, 5), Event{5, 2, 5, false}},
		"DAVIS by its addresses":    {bigEndian(bare, 0x80000001, 4, 0x00c02800, 5), Event{5, 2, 3, true}},
		"DAVIS with a misspelt tag": {bigEndian(bare+"# AEChip: DAVI346\r\n", 0x00c02800, 5), Event{5, 2, 3, true}},
		"data starts with #":        {bigEndian(davisHeader, 0x23412800, 0x0a), Event{10, 18, 141, true}},
		"data starts with # and LF": {bigEndian(davisHeader, 0x230a0000, 5), Event{5, 160, 140, false}},
		"long header with LF": {
			bigEndian("#!AER-DAT2.0\n#\n# "+strings.Repeat("x", 200_000)+"\n#\n", 0x0504, 5),
			Event{5, 2, 5, false},
		},
		"time past 2^31": {bigEndian(dvs128Header, 0, 0x80000001), Event{T: 1<<31 + 1}},
	} {
		t.Run(name, func(t *testing.T) { wantEvents(t, tc.data, Options{}, tc.want) })
	}
	wantError(t, bigEndian(bare+"# AEChip: ch.unizh.CochleaAMS1c\r\n", 0x0504, 5), Options{}, "CochleaAMS1c", "CSV")
	wantError(t, bigEndian(bare, 0x00123123, 5), Options{}, "fit neither")
	wantError(t, bigEndian(dvs128Header, 0x00c02800, 5), Options{}, "cannot be from a DVS128")
}

func TestAEDAT4Streams(t *testing.T) {
	left := Event{1, 2, 3, true}
	right := Event{4, 5, 6, false}
	stereo := slices.Concat(aedat4Start(0, "EVTS", "EVTS"),
		packet(1, eventBuffer(right)), packet(0, eventBuffer()), packet(0, eventBuffer(left)))
	wantWarning(t, wantEvents(t, stereo, Options{}, left), "2 event streams")
}

func TestAEDAT4Refusals(t *testing.T) {
	one := func(compression int32, body []byte) []byte {
		return append(aedat4Start(compression, "EVTS"), packet(0, body)...)
	}
	good := eventBuffer(Event{T: 1})
	patched := func(data []byte, at int) []byte {
		data = slices.Clone(data)
		data[at] ^= 0x40
		return data
	}
	packed := compress(1, good)
	for want, data := range map[string][]byte{
		"type EVTS":               aedat4Start(0, "FRME"),
		"compression type 9":      aedat4Start(9, "EVTS"),
		"binary mode":             []byte("#!AER-DAT4.0\n......"),
		"limit of 4 MiB":          littleEndian[uint32](aedat4Magic, 0xffffffff),
		"header is damaged":       littleEndian[uint32](aedat4Magic, 4, 0x7fffffff),
		"claims -1 bytes":         append(aedat4Start(0, "EVTS"), littleEndian[uint32]("", 0, 0xffffffff)...),
		"limit of 64 MiB":         one(3, compress(3, littleEndian[uint32]("", 1<<31))),
		"more than the 0 bytes":   one(3, compress(3, make([]byte, 1<<20))),
		"checksum":                one(1, patched(packed, len(packed)-1)),
		"holds 1 of its 65":       one(0, patched(good, len(good)-20)),
		"offset points outside":   one(0, patched(good, 7)),
		"holds the time":          one(0, eventBuffer(Event{T: 1 << 62})),
		"x=65535, y=0 is beyond":  one(0, eventBuffer(Event{X: 0xffff})),
		"damaged: unexpected EOF": one(0, good[:len(good)-1]),
	} {
		wantError(t, data, Options{}, want)
	}
}

func TestCutAEDAT4PacketYieldsItsWholeBlocks(t *testing.T) {
	events := randomEvents(rand.New(rand.NewPCG(1, 1)), 30_000, 0, 10, false)
	for _, compression := range []int32{0, 2, 4} {
		data := append(aedat4Start(compression, "EVTS"), packet(0, compress(compression, eventBuffer(events...)))...)
		got, summary, err := decodeBytes(data[:len(data)*3/4], Options{})
		check(t, err)
		wantWarning(t, summary, "cut short")
		if len(got) < len(events)/2 || !slices.Equal(got, events[:len(got)]) {
			t.Errorf("compression %d: got %d events, want the first half or more", compression, len(got))
		}
	}
}

func TestRealAEDAT4CutNearItsIndex(t *testing.T) {
	data := must(os.ReadFile(testenv.Shared(t, "events/davis346_346x260.aedat4")))
	indexAt := bytes.LastIndex(data, []byte("\x04\x22\x4d\x18")) // the last LZ4 frame
	for length, want := range map[int]string{
		len(data) - 1: "no events are missing",
		indexAt:       "no events are missing",
		indexAt - 1:   "last packets",
		len(data) / 2: "last packets",
	} {
		_, summary, err := decodeBytes(data[:length], Options{})
		check(t, err)
		wantWarning(t, summary, want)
		if summary.Cut != (length < indexAt) {
			t.Errorf("at %d of %d bytes, cut is %v", length, len(data), summary.Cut)
		}
	}
}
