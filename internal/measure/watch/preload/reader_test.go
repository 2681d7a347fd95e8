package preload

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/sys/mono"
)

// sane returns a receiver of calls that checks what holds whatever is in the ring.
func sane(t *testing.T) func(*calls.Call) {
	ends := map[*calls.Thread]time.Duration{}
	return func(c *calls.Call) {
		if c.Kind == calls.Spell {
			return // it comes from no ring
		}
		if c.Thread == nil || c.Kind > calls.ProcessExit ||
			c.Start < ends[c.Thread] || c.End < c.Start || c.End > mono.Now() ||
			c.Bytes < 0 || c.Dropped < 0 || c.CPU > c.End-c.Start || c.Device > time.Hour ||
			c.IsROS() != (c.Endpoint != nil) || c.SentAt < 0 || c.SentAt > c.End {
			t.Fatalf("%+v", c)
		}
		if !c.Has(calls.Unfinished) {
			ends[c.Thread] = c.End
		}
		texts := map[string]int{c.API: 256, c.Name: 512, c.Thread.Name: 16, c.Thread.Process.Name: 4096}
		for text, longest := range texts {
			if len(text) > longest || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
				t.Fatalf("%q in %+v", text, c)
			}
		}
	}
}

func readerOf(memory *ring) *reader {
	p := &process{Process: &calls.Process{}, functions: []string{"cuInit"}, endpoints: endpoints{}}
	return newReader(memory, p, 0, 0)
}

func FuzzReader(f *testing.F) {
	birth := record{kind: uint16(calls.Birth), start: 1, name: 300}
	text := record{kind: kindText, name: 300}
	copy(text.text(), "_ZN2ns4blurEv")
	launch := record{start: 5, end: 9, name: 300, deviceMS: 1}
	wait := record{start: 10, kind: uint16(calls.SyncStream)}
	f.Add(uint32(1), uint32(3), bytesOf(&wait), slices.Concat(bytesOf(&text), bytesOf(&birth), bytesOf(&launch)))
	endpoint := record{kind: kindEndpoint, object: 7, api: 300, name: 300}
	invoke := record{kind: uint16(calls.Invoke), start: 5, end: 5, on: 7}
	f.Add(uint32(3), uint32(3), []byte{}, slices.Concat(bytesOf(&birth), bytesOf(&endpoint), bytesOf(&invoke)))
	f.Add(uint32(1<<31), uint32(capacity), []byte{}, []byte{})
	memory := new(ring)
	memory.waitNumber.Store(1)
	f.Fuzz(func(t *testing.T, ready, written uint32, wait, records []byte) {
		clear(memory.records[:])
		copy(bytesOf(&memory.wait), wait)
		copy(bytesOf(&memory.records), records)
		memory.ready.Store(ready)
		memory.written.Store(written)
		r := readerOf(memory)
		receive := sane(t)
		r.drain(mono.Now(), false, true, receive)
		r.drain(mono.Now(), true, true, receive)
		r.endThread(mono.Now(), receive)
	})
}

func FuzzIdentity(f *testing.F) {
	f.Add([]byte("python\x00-m\x00x"), []byte("/home"), []byte("/usr/bin/python"))
	f.Fuzz(func(t *testing.T, command, folder, program []byte) {
		var id identity
		copy(id.command[:], command)
		copy(id.folder[:], folder)
		copy(id.program[:], program)
		p := id.describe()
		if text := p.Name + p.Folder; !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			t.Fatalf("%q", text)
		}
	})
}

// A running program fills the ring, and random bytes land on it and on its own file.
func TestScribbledMemory(t *testing.T) {
	w := plainWatch(t)
	p := start(t, w.command(preloadtest.Dlsym,
		"repeat 101 { repeat 20 { nvtxMarkA 'm; cuLaunchKernel kernel:_Z1kv }; pause }"))
	random := rand.New(rand.NewPCG(1, 2))
	receive := sane(t)
	w.Drain(receive)
	memory := w.collector.processes[0].readers[0].ring
	scribble := func(region []byte, count int) {
		for range count {
			region[random.IntN(len(region))] = byte(random.Uint32())
		}
	}
	for range 100 {
		scribble(bytesOf(memory)[:4096+64*int(memory.written.Load()%capacity)+1], 200)
		scribble(bytesOf(memory)[128:144], random.IntN(2))
		scribble(bytesOf(w.collector.processes[0].shared)[16:152], 5)
		before := w.Dropped()
		delivered := 0
		w.Drain(func(c *calls.Call) {
			delivered++
			receive(c)
		})
		if delivered > capacity || w.Dropped() < before {
			t.Fatalf("%d calls, and losses went from %d to %d", delivered, before, w.Dropped())
		}
		if notes := strings.Join(w.Notes(), ""); strings.ContainsFunc(notes, unicode.IsControl) {
			t.Fatalf("%q", notes)
		}
		p.next()
	}
	p.finish()
	w.Drain(receive)
}

func TestCountersWrap(t *testing.T) {
	memory := new(ring)
	r := readerOf(memory)
	r.thread = &calls.Thread{}
	r.position = 1<<32 - 1
	r.dropped = wrappingCounter{1<<32 - 2}
	r.droppedBeforeCall = wrappingCounter{1<<32 - 2}
	memory.records[capacity-1] = record{start: 1, end: 2, kind: uint16(calls.Free), deviceMS: -1}
	memory.records[0] = record{kind: kindLoss, object: 1}
	memory.records[1] = record{start: 3, end: 4, kind: uint16(calls.Alloc), deviceMS: -1}
	memory.ready.Store(2)
	memory.written.Store(2)
	memory.dropped.Store(1)
	var got []string
	r.drain(mono.Now(), false, true, func(c *calls.Call) { got = append(got, summary(c)) })
	equal(t, got, []string{"free", "alloc after-losing=3"})
	equal(t, r.lost, 3)
}
