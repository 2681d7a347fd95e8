package wire

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"strings"
)

// version is that of the frames and the messages. The greeting is the same in all versions.
const version = 1

// The parts that an end can play. A board talks to either of the others.
const (
	partBoard    = "board"
	partReceiver = "receiver"
	partCaller   = "caller"
)

// A nonce names one end of one session. Zero is none.
type nonce uint32

func newNonce() nonce { return 1 + rand.N[nonce](math.MaxUint32) }

type greeting struct {
	version    int
	part       string
	own, heard nonce
}

const (
	greetingFields  = "# jetlag %d %s %08x %08x"
	longestGreeting = 64
)

// String is a comment to a shell. It has no line end, so it neither enters what was
// left at a prompt, nor tries a login. Its space keeps it apart from a word before it.
func (g greeting) String() string {
	text := fmt.Sprintf(greetingFields, g.version, g.part, g.own, g.heard)
	return fmt.Sprintf(" %s %08x.", text, crc32.Checksum([]byte(text), castagnoli))
}

// A listener finds greetings among whatever else arrives.
type listener struct {
	text []byte // since the last '#', while that may be one
}

func (l *listener) add(b byte) (g greeting, ok bool) {
	switch {
	case b == '#':
		l.text = append(l.text[:0], b)
	case len(l.text) == 0:
	case !isText(b) || len(l.text) >= longestGreeting:
		l.text = l.text[:0]
	case b != '.':
		l.text = append(l.text, b)
	default:
		text := string(l.text)
		l.text = l.text[:0]
		if strings.HasPrefix(text, "# jetlag ") {
			_, err := fmt.Sscanf(text, greetingFields, &g.version, &g.part, &g.own, &g.heard)
			ok = err == nil && g.own != 0 && g.String() == " "+text+"."
		}
	}
	return g, ok
}

func isText(b byte) bool { return b >= ' ' && b <= '~' || strings.IndexByte("\t\n\r\x1b", b) >= 0 }
