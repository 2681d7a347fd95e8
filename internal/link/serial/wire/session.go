package wire

import (
	"time"
)

const (
	greetEvery = time.Second
	// greetEchoEvery keeps a prompt nearly clear. A jetlag that takes the prompt's place greets first.
	greetEchoEvery = time.Minute
	// statusEvery is the longest time between two statuses of a station. A board takes twice that, to save its CPU.
	statusEvery = 500 * time.Millisecond
	// silenceTimeout is how long frames are sent to an end that shows no life.
	silenceTimeout = 3 * time.Second
	// mostUrgentBytes bounds what can pile up for an end that asks, and does not listen.
	mostUrgentBytes = 2 * longestMessage
)

// A session joins two nonces. It outlasts silence, and ends when either end takes a new nonce.
type session struct {
	own, peer        nonce
	peerPart         string
	ownKey, theirKey key
	begun            bool // frames may have passed under these nonces
	talking          bool // the other end has answered lately, so frames may be sent
	peerTaking       bool
	outgoing         outgoing
	incoming         incoming

	greetNow, statusNow          bool
	heardAt, greetedAt, statusAt time.Time
	polledAt                     time.Time // or settled, whichever was later
}

// renew drops the session. Its nonce goes with it, so that no chunk of it can pass in another.
func (e *end) renew(now time.Time) {
	e.reporter.former = e.own
	e.session = session{own: e.newNonce(), greetedAt: e.greetedAt}
	e.fallSilent(now)
	e.role.forget()
}

func (e *end) fallSilent(now time.Time) {
	e.talking = false
	e.unsent = nil
	e.reporter.listenFrom(now)
}

func (e *end) greeted(g greeting, now time.Time) {
	if !e.reporter.fits(g, e.own) {
		return
	}
	if g.own != e.peer {
		if e.begun {
			e.renew(now)
		}
		e.peer = g.own
		e.peerPart = g.part
		e.ownKey = newKey(e.own, g.own)
		e.theirKey = newKey(g.own, e.own)
	}
	if g.heard != e.own {
		e.greetNow = true
		return
	}
	e.begun = true
	e.talking = true
	e.heardAt = now
	e.statusNow = true
}

func (e *end) framed(f frame, now time.Time) {
	e.statusNow = e.statusNow || !e.talking || f.head&flagPoll != 0
	e.begun = true
	e.talking = true
	e.heardAt = now
	e.incoming.seen = f.count
	e.reporter.connected(e.peerPart)
	var err error
	switch f.head & kindMask {
	case kindStatus:
		e.peerTaking = f.head&flagTaking != 0
		e.polledAt = now
		err = e.outgoing.settle(f.body)
	case kindChunk:
		err = e.incoming.add(f, e.role.take)
	case kindGoodbye:
		e.renew(now)
		e.reporter.left()
		return
	}
	if err == nil && e.outgoing.urgentBytes > mostUrgentBytes {
		err = errTooMuch
	}
	if err != nil {
		e.renew(now)
		e.reporter.broke(err)
		return
	}
	e.role.alive(e.peerTaking)
}

// step prepares what is due to be sent, unless the port is behind. It returns when to call it again at the latest.
func (e *end) step(now time.Time) time.Time {
	if !e.isOpen {
		return now.Add(time.Hour)
	}
	if e.talking && now.Sub(e.heardAt) >= silenceTimeout {
		e.fallSilent(now)
		e.reporter.lost()
	}
	wake := e.heardAt.Add(silenceTimeout)
	if !e.talking {
		wake = e.reporter.judge(now)
	}
	if len(e.unsent) > 0 {
		return wake
	}
	every := greetEvery
	if e.reporter.echoes {
		every = greetEchoEvery
	}
	if e.greetNow || !e.talking && now.Sub(e.greetedAt) >= every {
		e.unsent = []byte(greeting{version: version, part: e.part, own: e.own, heard: e.peer}.String())
		e.greetNow = false
		e.greetedAt = now
	}
	if !e.talking {
		return earliest(wake, e.greetedAt.Add(every))
	}
	return earliest(wake, e.talk(now))
}

// talk prepares the status and the chunks that are due, and returns when the next may be.
func (e *end) talk(now time.Time) time.Time {
	every := statusEvery
	if e.part == partBoard {
		every = 2 * statusEvery
	}
	// Only a later frame shows that the last chunk, or the answer to it, was lost.
	pollAfter := 100*time.Millisecond + e.timeFor(2*longestFrame)
	overdue := len(e.outgoing.sent) > 0 && now.Sub(e.polledAt) >= pollAfter
	if e.statusNow || overdue || now.Sub(e.statusAt) >= every {
		head := byte(kindStatus)
		if e.role.taking() {
			head |= flagTaking
		}
		if overdue {
			head |= flagPoll
			e.polledAt = now
		}
		e.unsent = e.ownKey.appendFrame(e.unsent, e.outgoing.frame(head, e.incoming.status()))
		e.statusNow = false
		e.statusAt = now
	}
	e.again = false
	for {
		f, ok := e.outgoing.next(e.mostInFlight(), e.role.nextBatch)
		if !ok {
			break
		}
		e.unsent = e.ownKey.appendFrame(e.unsent, f)
		e.polledAt = now
	}
	switch {
	case e.again:
		return now
	case len(e.outgoing.sent) > 0:
		return earliest(e.statusAt.Add(every), e.polledAt.Add(pollAfter))
	}
	return e.statusAt.Add(every)
}
