package wire

import (
	"fmt"
	"slices"
	"time"
)

// judgeEvery is long enough for two greetings.
const judgeEvery = 2 * greetEvery

// notes tells the user how the line stands, and guesses from what arrives why no jetlag answers.
type notes struct {
	Line
	part   string
	say    func(string)
	former nonce // this end's, whose echo may still come

	said        []string // since frames last came
	isConnected bool
	portErr     error

	// These are of what has arrived while no jetlag answered.
	judgeAt      time.Time
	text, binary int
	greetings    int // of a jetlag that fits
	echoes       bool
}

// trouble says something once, until the link has worked again.
func (n *notes) trouble(format string, args ...any) {
	const mostSaid = 16 // whatever the other end makes up
	n.isConnected = false
	if text := fmt.Sprintf(format, args...); !slices.Contains(n.said, text) && len(n.said) < mostSaid {
		n.said = append(n.said, text)
		n.say(text)
	}
}

// otherEnd returns what must run there.
func (n *notes) otherEnd() string {
	switch n.part {
	case partBoard:
		return "jetlag receive"
	case partReceiver:
		return "jetlag send, or a command with --to,"
	}
	return "jetlag agent with --to"
}

func (n *notes) portChanged(err error) {
	n.portErr = err
	if err != nil {
		n.trouble("%v", err)
	}
}

func (n *notes) connected(part string) {
	if !n.isConnected {
		n.isConnected = true
		n.said = nil
		n.echoes = false
		n.say(fmt.Sprintf("a %s answers on %s", part, n.Name))
	}
}

func (n *notes) left() {
	n.trouble("the other end has closed %s", n.Name)
	n.said = append(n.said, n.silent())
}

func (n *notes) lost() {
	n.trouble("%s has gone silent: check the cable and the other end; jetlag goes on when that answers", n.Name)
	n.said = append(n.said, n.silent())
}

func (n *notes) broke(err error) {
	n.trouble("starting afresh with the other end of %s, because %v", n.Name, err)
}

func (n *notes) silent() string {
	return fmt.Sprintf("nothing answers on %s at %d baud: start %s at the other end, with the same rate, and check that TX goes to RX", n.Name, n.Baud, n.otherEnd())
}

// fits reports whether a greeting is from an end to talk to.
func (n *notes) fits(g greeting, own nonce) bool {
	switch {
	case g.own == own || g.own == n.former:
		n.echoes = true
		return false
	case g.version > version:
		n.trouble("the jetlag at the other end of %s speaks protocol %d, and this one %d: upgrade this one", n.Name, g.version, version)
	case g.version < version:
		n.trouble("the jetlag at the other end of %s speaks protocol %d, and this one %d: upgrade that one", n.Name, g.version, version)
	case n.part == partBoard && (g.part == partReceiver || g.part == partCaller), n.part != partBoard && g.part == partBoard:
		n.greetings = n.greetings + 1
		n.echoes = false
		return true
	default:
		n.trouble("the jetlag at the other end of %s is a %s, and this one a %s: run %s there", n.Name, words([]byte(g.part)), n.part, n.otherEnd())
	}
	n.listenFrom(time.Now()) // its greetings need no other explanation
	return false
}

func (n *notes) listenFrom(now time.Time) {
	n.judgeAt = now.Add(judgeEvery)
	n.text = 0
	n.binary = 0
	n.greetings = 0
}

func (n *notes) count(data []byte) {
	for _, b := range data {
		if isText(b) {
			n.text++
		} else {
			n.binary++
		}
	}
}

// judge says why no jetlag answers, if it is time to, and returns when that is next.
func (n *notes) judge(now time.Time) time.Time {
	if now.Before(n.judgeAt) {
		return n.judgeAt
	}
	const console = "If it is the board's console, log in and use jetlag dump"
	switch {
	case n.greetings > 1:
		n.trouble("a jetlag greets on %s, but does not hear this one: check the wire from TX here to RX there", n.Name)
	case n.greetings > 0: // too early to tell
	case n.echoes:
		n.trouble("%s echoes what is sent, so a login prompt, a shell or a loop is at the other end: start %s there, on a port without a login. %s", n.Name, n.otherEnd(), console)
	case n.binary > 2 && n.binary > n.text/4:
		n.trouble("only noise arrives on %s, so the baud rate is likely wrong: give both ends the same ?baud= (here it is %d), and check the ground wire", n.Name, n.Baud)
	case n.text > 8:
		n.trouble("text arrives on %s, but from no jetlag: check that this is the right port. %s", n.Name, console)
	default:
		n.trouble("%s", n.silent())
	}
	n.listenFrom(now)
	return n.judgeAt
}
