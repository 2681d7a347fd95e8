package fakeline

import (
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// Faults says how bad a line is, in each direction. The zero value is perfect, and as fast as it can be.
type Faults struct {
	Baud   int     // a byte takes ten bits
	Spoil  float64 // the chance of each byte to be changed, dropped, or followed by an invented one
	Kernel float64 // the chance of each byte to be followed by a kernel message
	Seed   uint64
}

// Cable joins two streams.
type Cable struct {
	unplugged atomic.Bool
	carried   [2]atomic.Int64
}

// Join relays between two streams, until reading them fails.
func Join(a, b io.ReadWriter, f Faults) *Cable {
	c := new(Cable)
	go c.relay(a, b, f, 0)
	go c.relay(b, a, f, 1)
	return c
}

// Unplug makes the cable lose all bytes, as a UART's does.
func (c *Cable) Unplug() { c.unplugged.Store(true) }

// Plug undoes Unplug.
func (c *Cable) Plug() { c.unplugged.Store(false) }

// Carried returns how many bytes each end has sent.
func (c *Cable) Carried() (fromA, fromB int64) { return c.carried[0].Load(), c.carried[1].Load() }

func (c *Cable) relay(from io.Reader, to io.Writer, f Faults, direction uint64) {
	random := rand.New(rand.NewPCG(f.Seed, direction))
	in := make([]byte, 4096)
	var out []byte
	if f.Baud > 0 {
		// Each read takes what the line carries in 5 ms.
		in = in[:min(max(f.Baud/10/200, 1), len(in))]
	}
	due := time.Now()
	for {
		asked := time.Now()
		n, err := from.Read(in)
		if err != nil {
			return
		}
		c.carried[direction].Add(int64(n))
		out = f.apply(out[:0], in[:n], random)
		if f.Baud > 0 {
			// Time in which the line stood idle is gone. Time that the relay overslept is made up for.
			due = due.Add(time.Since(asked))
			if time.Since(due) > 100*time.Millisecond {
				due = time.Now()
			}
			due = due.Add(time.Duration(len(out)) * 10 * time.Second / time.Duration(f.Baud))
			time.Sleep(time.Until(due))
		}
		if !c.unplugged.Load() {
			_, _ = to.Write(out) // what nobody takes is lost
		}
	}
}

func (f Faults) apply(out, in []byte, random *rand.Rand) []byte {
	for _, b := range in {
		switch chance := random.Float64(); {
		case chance < f.Spoil/3:
			out = append(out, b^byte(1+random.IntN(255)))
		case chance < f.Spoil*2/3:
			// The byte is dropped.
		case chance < f.Spoil:
			out = append(out, b, byte(random.Uint32()))
		case chance < f.Spoil+f.Kernel:
			out = append(out, b)
			out = fmt.Appendf(out, "[%12.6f] usb 1-2.%d: new high-speed USB device number %d using tegra-xusb\r\n",
				random.Float64()*1e4, random.IntN(4), random.IntN(100))
		default:
			out = append(out, b)
		}
	}
	return out
}
