package preload

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/sys/mono"
)

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// sane returns a receiver of calls that checks what holds whatever is in the ring.
func sane(t *testing.T) func(*calls.Call) {
	ends := map[*calls.Thread]time.Duration{}
	return func(c *calls.Call) {
		if c.Thread == nil || c.Kind > calls.Exit ||
			c.Start < ends[c.Thread] || c.End < c.Start || c.End > mono.Now() ||
			c.Bytes < 0 || c.Dropped < 0 || c.CPU > c.End-c.Start || c.Device > time.Hour {
			t.Fatalf("%+v", c)
		}
		ends[c.Thread] = c.End
		for text, longest := range map[string]int{c.API: 256, c.Name: 512, c.Thread.Name: 16, c.Thread.Process.Name: 4096} {
			if len(text) > longest || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
				t.Fatalf("%q in %+v", text, c)
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	text := record{kind: kindText, name: 300}
	copy(text.text(), "_ZN2ns4blurEv")
	launch := record{start: 5, end: 9, name: 300, deviceMS: 1}
	f.Add(uint32(1), uint32(2), []byte("python\x00-m\x00x"), append(bytesOf(&text), bytesOf(&launch)...))
	f.Add(uint32(1<<31), uint32(capacity), []byte{}, []byte{})
	memory := new(ring)
	f.Fuzz(func(t *testing.T, ready, written uint32, command, records []byte) {
		clear(memory.records[:])
		copy(memory.command[:], command)
		copy(bytesOf(&memory.records), records)
		memory.ready.Store(ready)
		memory.written.Store(written)
		r := reader{ring: memory}
		receive := sane(t)
		r.drain(false, receive)
		r.drain(true, receive)
		r.finish(receive)
	})
}

// A running program fills the ring, and random bytes land on it and on the directory.
func TestScribbledMemory(t *testing.T) {
	w := plainWatch(t)
	p := start(t, w.command(preloadtest.Dlsym,
		"repeat 101 { repeat 20 { nvtxMarkA 'm; cuLaunchKernel kernel:_Z1kv }; pause }"))
	random := rand.New(rand.NewPCG(1, 2))
	receive := sane(t)
	memory := w.rings[0].value
	scribble := func(region []byte, count int) {
		for range count {
			region[random.IntN(len(region))] = byte(random.Uint32())
		}
	}
	for range 100 {
		scribble(bytesOf(memory)[:4096+64*int(memory.written.Load()%capacity)+1], 200)
		scribble(bytesOf(memory)[128:140], random.IntN(2))
		scribble(bytesOf(w.directory.value)[16:], 5)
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
	r := reader{
		ring:              memory,
		position:          1<<32 - 1,
		dropped:           wrappingCounter{1<<32 - 2},
		droppedBeforeCall: wrappingCounter{1<<32 - 2},
	}
	memory.records[capacity-1] = record{start: 1, end: 2, kind: uint8(calls.Free), deviceMS: -1, dropped: 1<<32 - 2}
	memory.records[0] = record{start: 3, end: 4, kind: uint8(calls.Alloc), deviceMS: -1, dropped: 1}
	memory.ready.Store(1)
	memory.dropped.Store(1)
	var got []string
	r.drain(false, func(c *calls.Call) { got = append(got, summary(c)) })
	equal(t, got, []string{"free", "alloc after-losing=3"})
	equal(t, r.lost, 3)
}
