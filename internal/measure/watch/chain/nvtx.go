package chain

import (
	"slices"
	"strconv"
	"strings"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
)

// numbered holds the latest mark of each number, and the ranges with an id that are open. It forgets by halves.
type numbered struct {
	recent, older map[int64]*message
	open          map[rangeKey]step
}

type rangeKey struct {
	process *calls.Process
	id      uint64
}

const mostNumbers = 8192

func (n *numbered) get(number int64) *message {
	if m := n.recent[number]; m != nil {
		return m
	}
	return n.older[number]
}

func (n *numbered) put(number int64, m *message) {
	if n.recent == nil || len(n.recent) == mostNumbers {
		n.older = n.recent
		n.recent = map[int64]*message{}
	}
	n.recent[number] = m
}

// numberOf returns the name and the number of a range or mark: its payload, or else the number that ends its name.
func numberOf(c *calls.Call) (name string, number int64, ok bool) {
	if c.HasPayload {
		return c.Name, c.Key, c.Name != ""
	}
	stem := strings.TrimRight(c.Name, "0123456789")
	if len(stem) == len(c.Name) {
		return "", 0, false
	}
	number, err := strconv.ParseInt(c.Name[len(stem):], 10, 64)
	name = strings.TrimRight(stem, " #:=_-")
	return name, number, err == nil && name != "" && name != stem
}

// addNVTX makes steps of the ranges and marks that have a number.
func (f *Follower) addNVTX(s step, c *calls.Call) {
	const deepest = 256
	t := s.thread
	key := rangeKey{c.Thread.Process, c.Object}
	if c.Kind == calls.RangeEnd {
		begin := f.numbered.open[key]
		delete(f.numbered.open, key)
		if last := len(t.ranges) - 1; c.Object == 0 && last >= 0 {
			begin = t.ranges[last]
			t.ranges = t.ranges[:last]
		}
		s.topic = begin.topic
		s.Key = begin.Key
		s.began = begin.moment
		if begin.thread != t {
			s.began.gpu = s.gpu
		}
	} else if name, number, ok := numberOf(c); ok {
		s.topic = f.topicOf(record.NVTXPrefix + name)
		s.Key = number
	}
	switch {
	case c.Kind != calls.RangeBegin:
	case c.Object == 0:
		t.ranges = append(t.ranges[max(len(t.ranges)+1-deepest, 0):], s)
	case s.topic != nil:
		if f.numbered.open == nil || len(f.numbered.open) == mostNumbers {
			f.numbered.open = map[rangeKey]step{}
		}
		f.numbered.open[key] = s
	}
	if s.topic != nil {
		f.addOutput(s)
	}
}

// mark takes a numbered step. A chain starts where a range begins, and a hop ends where one ends.
func (f *Follower) mark(s *step) {
	m := &message{sentAt: s.at}
	before := f.numbered.get(s.Key)
	if before != nil && s.at-before.sentAt > longestJourney {
		before = nil
	}
	// A number that comes round to its source again stands for a new message.
	isOwn := func(t *trail) bool { return t.origin.source == s.topic }
	begins := s.kind != calls.RangeEnd && (s.topic.named || before == nil || slices.ContainsFunc(before.trails, isOwn))
	if s.kind == calls.RangeBegin && !begins {
		return
	}
	via := s.topic.wayOn(s.thread)
	if before != nil {
		for _, t := range before.trails {
			switch {
			case begins && isOwn(t):
			case s.kind == calls.RangeBegin:
				m.add(t)
			default:
				m.extend(t, s.topic, s.legAfter(t, via))
			}
		}
	}
	if begins {
		m.begin(s.topic, 0)
		m.trails[len(m.trails)-1].via = via
	}
	s.thread.lastMark = s.moment
	f.numbered.put(s.Key, m)
}

// legAfter finds when the work for a mark or range began. Before that, its input was on its way or in a queue.
func (s *step) legAfter(before *trail, via *way) leg {
	began := s.began
	if s.kind == calls.Mark {
		began = s.thread.lastMark
		isHandedOver := before.via == nil || before.via.thread != s.thread.id
		if isHandedOver && s.rest.end.at > began.at {
			began = s.rest.end
		}
	}
	return leg{via: via, began: began.at, gpu: s.gpu - began.gpu}
}

func (t *topic) wayOn(on *thread) *way {
	if t.way == nil || t.way.thread != on.id {
		t.way = &way{name: strings.TrimPrefix(t.name, record.NVTXPrefix), thread: on.id}
	}
	return t.way
}
