package natslink

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A network is a broker in memory, for tests under synctest's clock. It passes
// messages on by their subjects, and acknowledges each batch as JetStream would.
type network struct {
	t       *testing.T
	deaf    bool // it acknowledges nothing
	refused int  // which connection it takes for unauthorized, from 1

	mu            sync.Mutex
	subscriptions []subscription
	connections   int
}

type subscription struct {
	prefix, id string
	out        chan<- string
}

// link returns one that carries so many bytes a second in each direction.
func (n *network) link(url string, rate int) *Link {
	n.t.Helper()
	l, err := Parse(url)
	if err != nil {
		n.t.Fatal(err)
	}
	l.dial = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go n.serve(slowConn{far, rate})
		return near, nil
	}
	return l
}

type slowConn struct {
	net.Conn
	rate int
}

func (c slowConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data[:min(len(data), 1000)])
	time.Sleep(time.Duration(n) * time.Second / time.Duration(c.rate))
	return n, err
}

func (c slowConn) send(text string) {
	for len(text) > 0 {
		n, err := c.Write([]byte(text[:min(len(text), 1000)]))
		if err != nil {
			return
		}
		text = text[n:]
		time.Sleep(time.Duration(n) * time.Second / time.Duration(c.rate))
	}
}

func (n *network) serve(conn slowConn) {
	out := make(chan string, 1000)
	go func() {
		for {
			select {
			case text := <-out:
				conn.send(text)
			case <-time.After(2 * time.Minute):
				conn.send("PING\r\n")
			case <-n.t.Context().Done():
				return
			}
		}
	}()
	out <- `INFO {"headers":true,"proto":1,"max_payload":2097152}` + "\r\n"
	for in := bufio.NewReader(conn); ; {
		text, err := in.ReadString('\n')
		if err != nil {
			return
		}
		words := strings.Fields(text)
		var body []byte
		if strings.HasSuffix(words[0], "PUB") {
			size, _ := strconv.Atoi(words[len(words)-1])
			body = make([]byte, size+len("\r\n"))
			if _, err := io.ReadFull(in, body); err != nil {
				return
			}
		}
		n.handle(words, string(body), out)
	}
}

func (n *network) handle(words []string, body string, out chan<- string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch words[0] {
	case "CONNECT":
		n.connections++
		if n.connections == n.refused {
			out <- "-ERR 'Authorization Violation'\r\n"
		}
	case "PING":
		out <- "PONG\r\n"
	case "SUB":
		n.subscriptions = append(n.subscriptions, subscription{strings.TrimSuffix(words[1], "*"), words[2], out})
	case "PUB", "HPUB":
		n.deliver(strings.TrimSuffix(words[0], "PUB")+"MSG", words[1], strings.Join(words[2:], " "), body)
		if strings.HasPrefix(words[1], "jetlag.batch.") && !n.deaf {
			const ack = `{"stream":"JETLAG_BATCHES","seq":1}`
			n.deliver("MSG", words[2], strconv.Itoa(len(ack)), ack+"\r\n")
		}
	}
}

func (n *network) deliver(verb, subject, rest, body string) {
	for _, s := range n.subscriptions {
		if strings.HasPrefix(subject, s.prefix) {
			s.out <- fmt.Sprintf("%s %s %s %s\r\n%s", verb, subject, s.id, rest, body)
		}
	}
}
