package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/record/recordtest"
)

func (k key) framesIn(stream []byte) (found []frame) {
	var s splitter
	for _, b := range stream {
		if f, ok := k.check(s.add(b)); ok {
			f.body = bytes.Clone(f.body)
			found = append(found, f)
		}
	}
	return found
}

// The checksums were worked out apart from this code, bit by bit from the definition of CRC-32C.
func TestTheBytesOfProtocol1(t *testing.T) {
	if got := (greeting{1, partBoard, 0x1234abcd, 0}).String(); got != " # jetlag 1 board 1234abcd 00000000 fc54615a." {
		t.Errorf("%q", got)
	}
	stream := newKey(1, 2).appendFrame(nil, frame{kindChunk | flagLast, 7, []byte("\x00\x00#\n")})
	if got := hex.EncodeToString(stream); got != "c04200070000db63db4ad24ec963c0" {
		t.Error(got)
	}
}

func TestAFrameComesThroughWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	k := newKey(1, 2)
	for range 2000 {
		f := frame{byte(random.Uint32()), uint16(random.Uint32()), make([]byte, random.IntN(chunkSize+3))}
		for i := range f.body {
			f.body[i] = byte(random.Uint32())
		}
		stream := k.appendFrame(nil, f)
		got := k.framesIn(stream)
		if len(got) != 1 || got[0].head != f.head || got[0].count != f.count || !bytes.Equal(got[0].body, f.body) {
			t.Fatalf("%v became %v", f, got)
		}
		if bytes.ContainsAny(stream, "\n\r\x04") || len(newKey(2, 1).framesIn(stream)) > 0 {
			t.Fatalf("%x could run a shell's line, or pass as its own echo", stream)
		}
		stream[random.IntN(len(stream))] ^= byte(1 + random.IntN(255))
		if got := k.framesIn(stream); len(got) > 0 && !bytes.Equal(got[0].body, f.body) {
			t.Fatalf("a spoiled frame passed: %v", got)
		}
	}
}

// A peer has greeted an end properly, and then sends what it likes.
type peer struct {
	*end
	box *memoryBox
}

func greetedEnd(t testing.TB, part string) peer {
	box := newMemoryBox(recordtest.Run(t, 0)...)
	e := newEnd(Line{Name: "tty", Baud: baud}, part, box.say)
	var stop context.CancelFunc
	e.ctx, stop = context.WithCancel(context.Background())
	t.Cleanup(func() {
		stop()
		e.busy.Wait()
	})
	other := partBoard
	e.role = &receiver{end: e, Receiver: link.Receiver{Inbox: box, Say: box.say}}
	if part == partBoard {
		e.role = newSender(e, box.sender())
		other = partReceiver
	}
	e.own = 1
	e.isOpen = true
	e.hear([]byte(greeting{version, other, 2, 1}.String()), time.Now())
	return peer{e, box}
}

func (p peer) send(f frame) {
	p.hear(newKey(2, 1).appendFrame(nil, f), time.Now())
	p.unsent = nil
	p.step(time.Now())
}

func (p peer) held() (size int) {
	for _, c := range p.incoming.early {
		size += len(c.data)
	}
	return size + len(p.incoming.batch) + len(p.incoming.urgent) + p.outgoing.urgentBytes
}

func TestAMessageWithoutEndIsRefusedAtItsLimit(t *testing.T) {
	t.Parallel()
	p := greetedEnd(t, partReceiver)
	for number := range uint16(5000) {
		p.send(frame{kindChunk, number, append(binary.BigEndian.AppendUint16(nil, number), make([]byte, chunkSize)...)})
		if p.held() > 1<<20+8192 {
			t.Fatalf("it holds %d bytes", p.held())
		}
	}
	if said := p.box.said.String(); !strings.Contains(said, "more than 1 MiB") || p.held() > 0 {
		t.Errorf("it holds %d bytes, and said: %s", p.held(), said)
	}
}

// FuzzFrames gives each end the input as it is, and then cut into frames that pass the checksum.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x05\x62\x00\x00Nb\x14\x62\x00\x01A0123456789abcdef\x04\x42\x00\x02x"))
	f.Add([]byte("\x05\x31\x00\x00\x00\x00\x05\x21\x00\x02\x00\x03" +
		"\x06\x62\x00\x00H\x00\x01\x04\x62\x00\x01S\x04\x62\x00\x02Q"))
	f.Add([]byte(greeting{version, partBoard, 3, 1}.String()))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, part := range []string{partBoard, partReceiver} {
			greetedEnd(t, part).hear(data, time.Now())
			p := greetedEnd(t, part)
			rest := data
			for count := uint16(0); len(rest) > 1; count++ {
				size := min(max(int(rest[0]), 1), len(rest)-1)
				p.send(frame{rest[1], count, rest[2 : 1+size]})
				rest = rest[1+size:]
				if p.held() > 100*len(data)+4096 {
					t.Fatalf("%d bytes made it hold %d", len(data), p.held())
				}
			}
		}
	})
}

func TestTheOtherEndsTextBecomesOneShortLine(t *testing.T) {
	if got := logText([]byte("full\n\x1b[2J")); got != `full\n\x1b[2J` {
		t.Errorf("%q", got)
	}
	if got := logText(make([]byte, 1000)); got != strings.Repeat(`\x00`, 100) {
		t.Errorf("%q", got)
	}
}
