package service

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/nats-io/nats.go"

	"jetlag/internal/hub/access"
	"jetlag/internal/hub/embedded"
)

// A broker is the hub's connection to NATS: to the user's cluster, or to a server of its own.
type broker struct {
	conn   *nats.Conn
	server *embedded.Server // nil with a cluster
}

func (o *Options) openBroker(at endpoints, roster *access.Roster) (*broker, error) {
	if o.Cluster != nil {
		// The connection outlasts the hub's context, so that the last round can still be stored.
		conn, err := o.Cluster.Connect(context.Background(), connectionOptions(o.Say)...)
		if err != nil {
			return nil, err
		}
		return &broker{conn: conn}, nil
	}
	server, err := embedded.Start(embedded.Options{Listen: at.nats, Dir: o.Dir, TLS: at.tls, Say: o.Say}, roster)
	if err != nil {
		return nil, err
	}
	conn, err := server.Connect(connectionOptions(o.Say)...)
	if err != nil {
		server.Stop()
		return nil, err
	}
	return &broker{conn: conn, server: server}, nil
}

func connectionOptions(say func(string)) []nats.Option {
	return []nats.Option{
		nats.Name("jetlag-hub"),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.NoCallbacksAfterClientClose(),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.PingInterval(5 * time.Second),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { say("the connection to the broker is lost") }),
		nats.ReconnectHandler(func(c *nats.Conn) { say("connected to " + c.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !errors.Is(err, nats.ErrBadHeaderMsg) { // A board's headers are not read.
				say(err.Error())
			}
		}),
	}
}

// addr returns where the hub's own server listens, or nil with a cluster.
func (b *broker) addr() *net.TCPAddr {
	if b.server == nil {
		return nil
	}
	return b.server.Addr()
}

// admit puts a roster into force at the hub's own server. A cluster is reloaded by whoever runs it.
func (b *broker) admit(roster *access.Roster) error {
	if b.server == nil {
		return nil
	}
	return b.server.Admit(roster)
}

func (b *broker) close() {
	b.conn.Close()
	if b.server != nil {
		b.server.Stop()
	}
}
