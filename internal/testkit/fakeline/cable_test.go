package fakeline

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

// carry relays a text to its end, and returns what arrives.
func carry(c *Cable, f Faults, text string) string {
	var arrived bytes.Buffer
	c.relay(strings.NewReader(text), &arrived, f, 0)
	return arrived.String()
}

func TestAnUnpluggedCableLosesBytesAndStillCountsThem(t *testing.T) {
	c := new(Cable)
	c.Unplug()
	if got := carry(c, Faults{}, "lost"); got != "" {
		t.Errorf("%q crossed an unplugged cable", got)
	}
	c.Plug()
	if got := carry(c, Faults{}, "hello"); got != "hello" {
		t.Errorf("a perfect line gave %q", got)
	}
	if fromA, fromB := c.Carried(); fromA != 9 || fromB != 0 {
		t.Errorf("the ends sent %d and %d bytes, want 9 and 0", fromA, fromB)
	}
}

func TestSpoiledBytesAreChangedDroppedOrFollowedInEqualShares(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	counts := map[string]int{}
	for range 10_000 {
		switch out := (Faults{Spoil: 0.3}).apply(nil, []byte{'x'}, random); {
		case len(out) == 0:
			counts["dropped"]++
		case len(out) == 2:
			counts["followed"]++
		case out[0] != 'x':
			counts["changed"]++
		}
	}
	for _, fault := range []string{"dropped", "followed", "changed"} {
		if n := counts[fault]; n < 900 || n > 1100 {
			t.Errorf("%d bytes were %s, want about 1000", n, fault)
		}
	}
}

func TestKernelMessagesComeBetweenBytesAndRepeatWithTheSeed(t *testing.T) {
	f := Faults{Kernel: 1, Seed: 7}
	got := carry(new(Cable), f, "ab")
	if !strings.HasPrefix(got, "a[") || !strings.Contains(got, "tegra-xusb\r\nb[") {
		t.Errorf("got %q", got)
	}
	if again := carry(new(Cable), f, "ab"); again != got {
		t.Errorf("the same seed gave %q and %q", got, again)
	}
}
