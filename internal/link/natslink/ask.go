package natslink

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"jetlag/internal/link"
)

const (
	// answerTimeout is long for a board, which answers within seconds. The rest is for a slow network.
	answerTimeout = time.Minute
	// twinTimeout is how much later than the first a board may answer a roll call, and still be noticed.
	twinTimeout = time.Second
)

const operatorsOnly = "use the file from jetlag-hub enrol --operator NAME"

type caller struct {
	*Link
	conn    *session
	address string // of the one board that it asks; empty for an agent of release 1, which has none
}

// Dial connects to the broker, and finds the board. It fails if the URL could mean more than one.
func (l *Link) Dial(ctx context.Context) (link.Caller, error) {
	if l.board == "" {
		return nil, fmt.Errorf("name the board to ask, as in %s/BOARD", l.Server())
	}
	conn, err := l.open(ctx, "make requests of boards", operatorsOnly)
	if err != nil {
		return nil, err
	}
	c := &caller{Link: l, conn: conn}
	addresses, err := c.callRoll(ctx)
	if err == nil {
		c.address, err = l.pick(addresses)
	}
	if err != nil {
		conn.close()
		return nil, err
	}
	return c, nil
}

// callRoll returns the address of each board that answers to the name.
func (c *caller) callRoll(ctx context.Context) (addresses []string, _ error) {
	err := c.send(ctx, []byte(rollCall), func(m *nats.Msg) time.Duration {
		addresses = append(addresses, m.Header.Get(fromHeader))
		return twinTimeout
	})
	if len(addresses) > 0 && errors.Is(err, errTimeout) {
		return addresses, nil
	}
	return nil, c.explainSilence(err)
}

// pick returns the one address that the URL means. Its id is a serial number, or the start of a boot id.
func (l *Link) pick(addresses []string) (string, error) {
	id := Token(l.id)
	meant := slices.DeleteFunc(slices.Clone(addresses), func(address string) bool {
		serial, boot, _ := strings.Cut(address, "/")
		return serial != id && !strings.HasPrefix(boot, id)
	})
	switch len(meant) {
	case 0:
		return "", fmt.Errorf("no board called %q with the id %q is connected: %s",
			l.board, l.id, l.howToPick(addresses))
	case 1:
		return meant[0], nil
	}
	return "", fmt.Errorf("%d boards are called %q, so none was asked: %s", len(meant), l.board, l.howToPick(addresses))
}

// howToPick lists the ids. That of a board is its serial number, unless it has none or shares it.
func (l *Link) howToPick(addresses []string) string {
	const mostListed = 20
	var ids []string
	for _, address := range addresses {
		serial, boot, _ := strings.Cut(address, "/")
		if serial != "" && countPrefix(addresses, serial+"/") == 1 {
			name, _ := Name(serial)
			ids = append(ids, name)
		} else if boot != "" && countPrefix(addresses, address) == 1 {
			name, _ := Name(boot)
			ids = append(ids, fmt.Sprintf("%.8s", name))
		}
	}
	const rename = "give each its own name, with board in its agent's configuration"
	if len(ids) == 0 {
		return rename
	}
	slices.Sort(ids)
	example := *l
	example.id = ids[0]
	if len(ids) > mostListed {
		ids = append(ids[:mostListed], "and others")
	}
	return fmt.Sprintf("pick one by its id (%s), as in '%s', or %s", strings.Join(ids, ", "), &example, rename)
}

func countPrefix(texts []string, prefix string) (n int) {
	for _, text := range texts {
		if strings.HasPrefix(text, prefix) {
			n++
		}
	}
	return n
}

func (c *caller) Call(ctx context.Context, request []byte) ([]byte, error) {
	if c.address != "" {
		request = append([]byte(addressPrefix+c.address+"\n"), request...)
	}
	var answer *nats.Msg
	wait := answerTimeout
	err := c.send(ctx, request, func(m *nats.Msg) time.Duration {
		if m.Header.Get(fromHeader) != c.address {
			return wait // It is another board's complaint.
		}
		if size, err := strconv.ParseUint(m.Header.Get(sizeHeader), 10, 31); err == nil {
			wait = answerTimeout + transferTime(min(int(size), link.MaxMessage))
			return wait
		}
		answer = m
		return 0
	})
	switch {
	case err != nil:
		return nil, c.explainSilence(err)
	case answer.Header.Get(errorHeader) != "":
		return nil, errors.New(answer.Header.Get(errorHeader))
	case len(answer.Data) > link.MaxMessage:
		return nil, fmt.Errorf("the answer of %q is too long", c.board)
	}
	return answer.Data, nil
}

// send publishes to all boards of the name, and hands their replies on.
func (c *caller) send(ctx context.Context, data []byte, take replyFunc) error {
	reply := Answers(Token(c.board), rand.Text())
	publish := func() error { return c.conn.PublishRequest(Requests(Token(c.board)), reply, data) }
	nobody := false
	err := c.conn.exchange(ctx, reply, answerTimeout, publish, func(m *nats.Msg) time.Duration {
		nobody = m.Header.Get("Status") == "503"
		if nobody {
			return 0
		}
		return take(m)
	})
	if nobody {
		return fmt.Errorf("no agent called %q is connected to %s: "+
			"check the name, and that jetlag agent sends there", c.board, c.Server())
	}
	return err
}

func (c *caller) explainSilence(err error) error {
	if errors.Is(err, errTimeout) {
		return fmt.Errorf("%q did not answer in time: check its network", c.board)
	}
	return err
}

func (c *caller) Close() error {
	c.conn.close()
	return nil
}
