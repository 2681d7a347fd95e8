package natslink

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"jetlag/internal/link"
	"jetlag/internal/record"
)

const slow, fast = 2000, 1 << 30 // bytes a second

// A board sends batches of some sizes, and keeps an account of what happens to it.
type board struct {
	serial, boot string
	answer       []byte

	mu             sync.Mutex
	unsent         []int
	sent, acked    int
	obeyed         []string
	heardAt        time.Time
	longestSilence time.Duration
	ready          chan struct{}
}

func (b *board) Ready() <-chan struct{} { return b.ready }

func (b *board) Next() (record.Packed, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sent == len(b.unsent) {
		return record.Packed{}, false
	}
	b.sent++
	id := record.ID{Run: "0123456789abcdef", Seq: uint64(b.sent)}
	return record.Packed{ID: id, Data: make([]byte, b.unsent[b.sent-1])}, true
}

func (b *board) Ack(record.ID) { b.locked(func() { b.acked++ }) }

func (b *board) locked(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
}

func (b *board) add(sizes ...int) {
	b.locked(func() { b.unsent = append(b.unsent, sizes...) })
	b.ready <- struct{}{}
}

// start connects the board under the name bot, until the test ends.
func (b *board) start(n *network, rate int) *board {
	b.heardAt = time.Now()
	b.ready = make(chan struct{}, 1)
	sender := link.Sender{
		Board: "bot", Serial: b.serial, Boot: b.boot, Outbox: b, Say: func(string) {},
		Heard: func() {
			b.locked(func() {
				b.longestSilence = max(b.longestSilence, time.Since(b.heardAt))
				b.heardAt = time.Now()
			})
		},
		Answer: func(_ context.Context, request []byte) []byte {
			b.locked(func() { b.obeyed = append(b.obeyed, string(request)) })
			return b.answer
		},
	}
	go n.link("nats://hub", rate).Send(n.t.Context(), sender) //nolint:errcheck // it shows in the account
	time.Sleep(time.Second)
	return b
}

func onANetwork(t *testing.T, test func(*testing.T, *network)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // for the goroutines that still sleep
		test(t, &network{t: t})
	})
}

func (n *network) call(url string, rate int, request string) ([]byte, error) {
	caller, err := n.link(url, rate).Dial(n.t.Context())
	if err != nil {
		return nil, err
	}
	defer caller.Close()
	return caller.Call(n.t.Context(), []byte(request))
}

func TestTheLargestBatchCrossesALinkOf2kBASecond(t *testing.T) {
	onANetwork(t, func(t *testing.T, n *network) {
		b := new(board).start(n, slow)
		b.add(100, 120_000, record.MaxBatchSize, 100)
		time.Sleep(11 * time.Minute)
		b.locked(func() {
			// A run gives its link up after three seconds of silence.
			if b.acked != 4 || n.connections != 1 || b.longestSilence >= 3*time.Second {
				t.Errorf("%d batches in %d connections, with %v of silence", b.acked, n.connections, b.longestSilence)
			}
		})
	})
}

func TestABrokerThatAcknowledgesNothingIsNotTakenForASlowLinkForEver(t *testing.T) {
	onANetwork(t, func(t *testing.T, n *network) {
		n.deaf = true
		b := new(board).start(n, fast)
		b.add(20_000)
		time.Sleep(10 * time.Minute)
		b.locked(func() {
			if silence := time.Since(b.heardAt); silence < 9*time.Minute {
				t.Errorf("it was heard %v ago", silence)
			}
		})
	})
}

func TestTheLongestAnswerCrossesASlowLinkAtEitherEnd(t *testing.T) {
	onANetwork(t, func(t *testing.T, n *network) {
		b := (&board{answer: make([]byte, link.MaxMessage)}).start(n, slow)
		time.AfterFunc(10*time.Second, func() { b.add(100) }) // It waits behind the answer.
		if answer, err := n.call("nats://hub/bot", slow, "get"); len(answer) != link.MaxMessage {
			t.Errorf("%d bytes, %v", len(answer), err)
		}
	})
}

func TestARequestReachesOneBoardOfANameOrNone(t *testing.T) {
	onANetwork(t, func(t *testing.T, n *network) {
		boards := []*board{
			{serial: "1421", boot: "aaaa"},
			{serial: "1422", boot: "bbbb"},
			{boot: "cccccccc-1234"},
			{serial: "7", boot: "dddd"},
			{serial: "7", boot: "eeee"},
		}
		for i, b := range boards {
			b.answer = fmt.Append(nil, "board ", i)
			b.start(n, fast)
		}
		for query, want := range map[string]string{
			"": `5 boards are called "bot", so none was asked: pick one by its id ` +
				`(1421, 1422, cccccccc, dddd, eeee), as in 'nats://hub:4222/bot?id=1421'`,
			"?id=7":    `2 boards are called "bot"`,
			"?id=142":  `no board called "bot" with the id "142"`,
			"?id=1422": "board 1",
			"?id=cccc": "board 2",
			"?id=eeee": "board 4",
		} {
			answer, err := n.call("nats://hub/bot"+query, fast, query)
			if got := fmt.Sprint(string(answer), err); !strings.Contains(got, want) {
				t.Errorf("%q: %s", query, got)
			}
		}
		for i, want := range [][]string{nil, {"?id=1422"}, {"?id=cccc"}, nil, {"?id=eeee"}} {
			if !slices.Equal(boards[i].obeyed, want) {
				t.Errorf("board %d obeyed %q", i, boards[i].obeyed)
			}
		}
	})
}

func TestATwinThatAnswersTooLateToBeNoticedStillDoesNotObey(t *testing.T) {
	onANetwork(t, func(t *testing.T, n *network) {
		near := (&board{serial: "1"}).start(n, fast)
		far := (&board{serial: "2"}).start(n, slow)
		far.add(50_000)
		time.Sleep(time.Second)
		_, err := n.call("nats://hub/bot", fast, "apply")
		time.Sleep(time.Minute)
		if err != nil || len(near.obeyed) != 1 || len(far.obeyed) != 0 {
			t.Errorf("%v; they obeyed %q and %q", err, near.obeyed, far.obeyed)
		}
	})
}

func TestProgramsOfRelease1NeverMakeTwoBoardsObey(t *testing.T) {
	onANetwork(t, func(t *testing.T, n *network) {
		conn, err := n.link("nats://hub", fast).open(t.Context(), "", "")
		if err != nil {
			t.Fatal(err)
		}
		defer conn.close()
		oldAgent, _ := conn.Subscribe("jetlag.ask.bot", func(m *nats.Msg) {
			if strings.HasPrefix(string(m.Data), "{") {
				_ = m.Respond([]byte("obeyed"))
			} else {
				_ = m.Respond([]byte("malformed"))
			}
		})
		time.Sleep(time.Second)
		if answer, err := n.call("nats://hub/bot", fast, "{}"); string(answer) != "obeyed" {
			t.Errorf("an old agent alone: %q, %v", answer, err)
		}
		b := (&board{serial: "1", answer: []byte("new")}).start(n, slow)
		if answer, err := n.call("nats://hub/bot", fast, "{}"); err == nil {
			t.Errorf("with a twin: %q", answer)
		}
		if answer, err := n.call("nats://hub/bot?id=1", fast, "{}"); string(answer) != "new" {
			t.Errorf("its twin: %q, %v", answer, err)
		}

		_ = oldAgent.Unsubscribe()
		m, err := conn.request(t.Context(), "jetlag.answer.bot.x", time.Minute, func() error {
			return conn.PublishRequest("jetlag.ask.bot", "jetlag.answer.bot.x", []byte("{}"))
		})
		if err != nil || !strings.Contains(m.Header.Get("Jetlag-Trouble"), "upgrade") || len(b.obeyed) != 1 {
			t.Errorf("an old station: %+v, %v; the board obeyed %q", m, err, b.obeyed)
		}
	})
}

func TestOneRefusalDuringAChangeOfMembersIsNotTakenForWrongCredentials(t *testing.T) {
	onANetwork(t, func(t *testing.T, n *network) {
		n.refused = 2
		new(board).start(n, fast)
		if _, err := n.call("nats://hub/bot", fast, "status"); err != nil {
			t.Error(err)
		}
	})
}
