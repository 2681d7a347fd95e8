package wire

import (
	"fmt"
	"slices"
	"time"
)

// judgeEvery is long enough for two greetings.
const judgeEvery = 2 * greetEvery

// A reporter tells the user how the line stands, and guesses from what arrives why no jetlag answers.
type reporter struct {
	Line
	part   string
	say    func(string)
	former nonce // this end's previous one, whose echo may still come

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
func (r *reporter) trouble(format string, args ...any) {
	const mostSaid = 16 // whatever the other end makes up
	r.isConnected = false
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.said, text) && len(r.said) < mostSaid {
		r.said = append(r.said, text)
		r.say(text)
	}
}

// otherEnd returns what must run there.
func (r *reporter) otherEnd() string {
	switch r.part {
	case partBoard:
		return "jetlag receive"
	case partReceiver:
		return "jetlag send, or a command with --to,"
	}
	return "jetlag agent with --to"
}

func (r *reporter) portChanged(err error) {
	r.portErr = err
	if err != nil {
		r.trouble("%v", err)
	}
}

func (r *reporter) connected(part string) {
	if !r.isConnected {
		r.isConnected = true
		r.said = nil
		r.echoes = false
		r.say(fmt.Sprintf("a %s answers on %s", part, r.Name))
	}
}

func (r *reporter) left() {
	r.trouble("the other end has closed %s", r.Name)
	r.said = append(r.said, r.silent())
}

func (r *reporter) lost() {
	r.trouble("%s has gone silent: check the cable and the other end; jetlag goes on when that answers", r.Name)
	r.said = append(r.said, r.silent())
}

func (r *reporter) broke(err error) {
	r.trouble("starting afresh with the other end of %s, because %v", r.Name, err)
}

func (r *reporter) silent() string {
	return fmt.Sprintf("nothing answers on %s at %d baud: "+
		"start %s at the other end, with the same rate, and check that TX goes to RX", r.Name, r.Baud, r.otherEnd())
}

// fits reports whether a greeting is from an end to talk to.
func (r *reporter) fits(g greeting, own nonce) bool {
	switch {
	case g.own == own || g.own == r.former:
		r.echoes = true
		return false
	case g.version > version:
		r.trouble("the jetlag at the other end of %s speaks protocol %d, and this one %d: upgrade this one",
			r.Name, g.version, version)
	case g.version < version:
		r.trouble("the jetlag at the other end of %s speaks protocol %d, and this one %d: upgrade that one",
			r.Name, g.version, version)
	case talksTo(r.part, g.part):
		r.greetings++
		r.echoes = false
		return true
	default:
		r.trouble("the jetlag at the other end of %s is a %s, and this one a %s: run %s there",
			r.Name, logText([]byte(g.part)), r.part, r.otherEnd())
	}
	r.listenFrom(time.Now()) // its greetings need no other explanation
	return false
}

func talksTo(own, other string) bool {
	if own == partBoard {
		return other == partReceiver || other == partCaller
	}
	return other == partBoard
}

// listenFrom begins a new count of what arrives.
func (r *reporter) listenFrom(now time.Time) {
	r.judgeAt = now.Add(judgeEvery)
	r.text = 0
	r.binary = 0
	r.greetings = 0
}

func (r *reporter) count(data []byte) {
	for _, b := range data {
		if isText(b) {
			r.text++
		} else {
			r.binary++
		}
	}
}

// judge says why no jetlag answers, if it is time to, and returns when that is next.
func (r *reporter) judge(now time.Time) time.Time {
	if now.Before(r.judgeAt) {
		return r.judgeAt
	}
	const console = "If it is the board's console, log in and use jetlag dump"
	switch {
	case r.greetings > 1:
		r.trouble("a jetlag greets on %s, but does not hear this one: check the wire from TX here to RX there", r.Name)
	case r.greetings > 0: // too early to tell
	case r.echoes:
		r.trouble("%s echoes what is sent, so a login prompt, a shell or a loop is at the other end: "+
			"start %s there, on a port without a login. %s", r.Name, r.otherEnd(), console)
	case r.binary > 2 && r.binary > r.text/4:
		r.trouble("only noise arrives on %s, so the baud rate is likely wrong: "+
			"give both ends the same ?baud= (here it is %d), and check the ground wire", r.Name, r.Baud)
	case r.text > 8:
		r.trouble("text arrives on %s, but from no jetlag: check that this is the right port. %s", r.Name, console)
	default:
		r.trouble("%s", r.silent())
	}
	r.listenFrom(now)
	return r.judgeAt
}
