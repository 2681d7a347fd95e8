package events

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// The encoders here share nothing with the decoders. Tests with literal words and real files
// guard against a misreading common to both.

const (
	evt2Header   = "% evt 2.0\n% end\n"
	evt21Header  = "% format EVT21;height=720;width=1280\n% end\n"
	evt3Header   = "% evt 3.0\n% end\n"
	datHeader    = "% Data file containing CD events.\n% Version 2\n\x0c\x08"
	davisHeader  = "#!AER-DAT2.0\r\n# AEChip: eu.seebetter.ini.chips.davis.Davis346B\r\n"
	dvs128Header = "#!AER-DAT2.0\r\n# AEChip: ch.unizh.ini.jaer.chip.retina.DVS128\r\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func littleEndian[W uint16 | uint32 | uint64](header string, words ...W) []byte {
	return must(binary.Append([]byte(header), binary.LittleEndian, words))
}

func bigEndian(header string, words ...uint32) []byte {
	return must(binary.Append([]byte(header), binary.BigEndian, words))
}

func (e Event) bit() uint32 {
	if e.On {
		return 1
	}
	return 0
}

// format is one way to write events.
type format struct {
	name   string
	encode func([]Event) []byte
	wrap   int64 // a time at which its counter wraps, or else an awkward one
	maxGap int64
	jitter bool // it can hold steps back anywhere
}

var formats = []format{
	{"evt2", encodeEVT2, 1 << 34, 1 << 30, false},
	{"evt21", encodeEVT21, 1 << 34, 1 << 30, false},
	{"evt3", encodeEVT3, 1 << 24, 1 << 22, false},
	{"dat", encodeDAT, 1 << 32, 1 << 30, true},
	{"davis", records(davisHeader, binary.BigEndian, func(e Event) (uint32, uint32) {
		return uint32(e.Y)<<22 | uint32(e.X)<<12 | e.bit()<<11, uint32(e.T)
	}), 1 << 32, 1 << 30, true},
	{"dvs128", records(dvs128Header, binary.BigEndian, func(e Event) (uint32, uint32) {
		return uint32(e.Y)<<8 | uint32(e.X)<<1 | e.bit(), uint32(e.T)
	}), 1 << 32, 1 << 30, true},
	{"aedat4", encodeAEDAT4(0), 1 << 50, 1 << 30, true},
	{"aedat4-lz4", encodeAEDAT4(1), 1 << 50, 1 << 30, true},
	{"aedat4-zstd", encodeAEDAT4(3), 1 << 50, 1 << 30, true},
	{"text", lines("# t[s] x y p\n", func(e Event) string {
		return fmt.Sprintf("%d.%06d %d %d %d\n", e.T/1e6, e.T%1e6, e.X, e.Y, e.bit())
	}), 1 << 50, 1 << 30, true},
	{"csv", lines("x,y,p,t\r\n", func(e Event) string {
		return fmt.Sprintf("%d,%d,%d,%d\r\n", e.X, e.Y, e.bit(), e.T)
	}), 1 << 32, 1 << 30, true},
	{"dvs640", records("#!AER-DAT2.0\r\n# AEChip: DVS640\r\n", binary.BigEndian, func(e Event) (uint32, uint32) {
		return uint32(e.Y)<<11 | uint32(e.X)<<1 | e.bit(), uint32(e.T)
	}), 1 << 32, 1 << 30, true},
	{"npy", encodeNPY, 1 << 50, 1 << 30, true},
	{"npy-series", func(events []Event) (data []byte) {
		for part := range slices.Chunk(events, len(events)/3+1) {
			data = append(data, encodeNPY(part)...)
		}
		return data
	}, 1 << 50, 1 << 30, true},
}

// randomEvents starts at the given time, and keeps to 128x128, which every format can hold.
func randomEvents(rng *rand.Rand, n int, start, maxGap int64, jitter bool) []Event {
	events := make([]Event, n)
	t := start
	for i := range events {
		events[i] = Event{t, uint16(rng.IntN(128)), uint16(rng.IntN(128)), rng.IntN(2) == 1}
		t += rng.Int64N(maxGap)
		if jitter && rng.IntN(4) == 0 {
			t -= rng.Int64N(20)
		}
	}
	return events
}

func evt2Words(events []Event) (words []uint32) {
	for i, e := range events {
		if i == 0 || e.T>>6 != events[i-1].T>>6 {
			words = append(words, 0x8<<28|uint32(e.T>>6)&0x0fffffff)
		}
		words = append(words, e.bit()<<28|uint32(e.T&63)<<22|uint32(e.X)<<11|uint32(e.Y))
	}
	return words
}

func encodeEVT2(events []Event) []byte { return littleEndian(evt2Header, evt2Words(events)...) }

func encodeEVT21(events []Event) []byte {
	var words []uint64
	for _, word := range evt2Words(events) {
		if word>>28 == 0x8 {
			words = append(words, uint64(word)<<32)
		} else { // the low five bits of x move into the mask
			words = append(words, uint64(word&^(31<<11))<<32|1<<(word>>11&31))
		}
	}
	return littleEndian(evt21Header, words...)
}

func encodeEVT3(events []Event) []byte {
	var words []uint16
	for i, e := range events {
		if i == 0 || e.T != events[i-1].T {
			words = append(words, 0x8000|uint16(e.T>>12&0xfff), 0x6000|uint16(e.T&0xfff))
		}
		polarity := uint16(e.bit()) << 11
		if i%2 == 0 {
			words = append(words, e.Y, 0x2000|polarity|e.X)
		} else {
			words = append(words, e.Y, 0x3000|polarity|e.X&^7, 0x5000|1<<(e.X&7))
		}
	}
	return littleEndian(evt3Header, words...)
}

var encodeDAT = records(datHeader, binary.LittleEndian, func(e Event) (uint32, uint32) {
	return uint32(e.T), e.bit()<<28 | uint32(e.Y)<<14 | uint32(e.X)
})

func records(header string, order binary.AppendByteOrder, words func(Event) (uint32, uint32)) func([]Event) []byte {
	return func(events []Event) []byte {
		data := []byte(header)
		for _, e := range events {
			first, second := words(e)
			data = order.AppendUint32(order.AppendUint32(data, first), second)
		}
		return data
	}
}

func lines(header string, line func(Event) string) func([]Event) []byte {
	return func(events []Event) []byte {
		data := []byte(header)
		for _, e := range events {
			data = append(data, line(e)...)
		}
		return data
	}
}

func encodeAEDAT4(compression int32) func([]Event) []byte {
	return func(events []Event) []byte {
		data := aedat4Start(compression, "EVTS")
		for part := range slices.Chunk(events, len(events)/3+1) {
			data = append(data, packet(0, compress(compression, eventBuffer(part...)))...)
		}
		return data
	}
}

// aedat4Start returns a header with no index, and one 346x260 stream of each given type, numbered from 0.
func aedat4Start(compression int32, types ...string) []byte {
	description := `<dv version="2.0"><node name="outInfo">`
	for id, kind := range types {
		description += fmt.Sprintf(`<node name="%d"><attr key="typeIdentifier">%s</attr><node name="info">`+
			`<attr key="sizeX">346</attr><attr key="sizeY">260</attr></node></node>`, id, kind)
	}
	b := flatbuffers.NewBuilder(0)
	text := b.CreateString(description + `</node></dv>`)
	b.StartObject(3)
	b.PrependUOffsetTSlot(2, text, 0)
	b.PrependInt32Slot(0, compression, 0)
	b.FinishSizePrefixedWithFileIdentifier(b.EndObject(), []byte("IOHE"))
	return append([]byte("#!AER-DAT4.0\r\n"), b.FinishedBytes()...)
}

func eventBuffer(events ...Event) []byte {
	b := flatbuffers.NewBuilder(0)
	b.StartVector(16, len(events), 8)
	for _, e := range slices.Backward(events) {
		b.Pad(3)
		b.PrependBool(e.On)
		b.PrependUint16(e.Y)
		b.PrependUint16(e.X)
		b.PrependInt64(e.T)
	}
	vector := b.EndVector(len(events))
	b.StartObject(1)
	b.PrependUOffsetTSlot(0, vector, 0)
	b.FinishSizePrefixedWithFileIdentifier(b.EndObject(), []byte("EVTS"))
	return b.FinishedBytes()
}

func packet(stream uint32, body []byte) []byte {
	return append(littleEndian("", stream, uint32(len(body))), body...)
}

var zstdEncoder = must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)))

func compress(compression int32, data []byte) []byte {
	switch compression {
	case 0:
		return data
	case 3, 4:
		return zstdEncoder.EncodeAll(data, nil)
	}
	var packed bytes.Buffer
	w := lz4.NewWriter(&packed)
	must(0, w.Apply(lz4.BlockSizeOption(lz4.Block64Kb)))
	must(w.Write(data))
	must(0, w.Close())
	return packed.Bytes()
}
