package natslink

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"jetlag/internal/sys/mono"
)

const connectTimeout = 5 * time.Second

// PingTimeout is how long either end of a board's connection must wait for the answer to a ping.
// A ping waits behind the window and the largest batch, which take ten minutes on the slowest link.
const PingTimeout = 20 * time.Minute

// tcp finds an idle connection dead within a minute, which the pings are too patient for.
var tcp = net.Dialer{
	Timeout:         connectTimeout,
	KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Interval: 10 * time.Second, Count: 3},
}

// A refusal is an error that only the user can mend.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Connect is for a hub, which lets the library reconnect. The connection breaks when the context ends.
func (l *Link) Connect(ctx context.Context, options ...nats.Option) (*nats.Conn, error) {
	c, err := l.readCredentials()
	if err != nil {
		return nil, err
	}
	return l.connect(&dialer{ctx: ctx, dial: l.dial}, c, options...)
}

func (l *Link) connect(dialer *dialer, c Credentials, options ...nats.Option) (*nats.Conn, error) {
	options = append(options, c.option(), nats.SetCustomDialer(dialer), nats.SkipHostLookup(),
		nats.Timeout(connectTimeout))
	if l.authority != "" {
		if err := nats.RootCAs(l.authority)(new(nats.Options)); err != nil {
			return nil, refuse("cannot read a certificate from %s: give ca= a file in PEM", l.authority)
		}
		options = append(options, nats.RootCAs(l.authority))
	}
	conn, err := nats.Connect(l.urls(), options...)
	if err != nil && dialer.err == nil {
		// A server that takes a change of members refuses whoever is halfway through connecting.
		conn, err = nats.Connect(l.urls(), options...)
	}
	if errors.Is(err, nats.ErrNoServers) && dialer.err != nil {
		err = dialer.err // which says why
	}
	if err != nil {
		return nil, l.explain(err, c)
	}
	return conn, nil
}

func (l *Link) explain(err error, c Credentials) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	unauthorized := strings.Contains(strings.ToLower(err.Error()), nats.AUTHORIZATION_ERR)
	switch {
	case unauthorized && c.path == "":
		return refuse("%s needs credentials: "+
			"run jetlag-hub enrol NAME there, and put its file at %s, or add ?creds=FILE",
			l.Server(), DefaultCredentials)
	case unauthorized:
		return refuse("%s refuses the credentials in %s: they are wrong or revoked, so run jetlag-hub enrol again",
			l.Server(), c.path)
	case errors.Is(err, nats.ErrNkeysNotSupported):
		return refuse("%s has enrolled nobody, so it is not the hub of %s: check the URL, or send without that file",
			l.Server(), c.path)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return refuse("%s offers no TLS: start the hub with --tls-cert and --tls-key", l.Server())
	case untrusted && strings.Contains(err.Error(), "not yet valid"): // the date may soon be set
		return fmt.Errorf("the certificate of %s is not valid at this machine's date: "+
			"set the date, or renew the certificate", l.Server())
	case untrusted:
		return refuse("%s: %w: use a name that its certificate has, and add ?ca=FILE if that is of your own authority",
			l.Server(), err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // the rest has a port that differs each time
	}
	return fmt.Errorf("no connection to %s (%w): check the network, and that jetlag-hub listens there", l.Server(), err)
}

// A dialer ends its connections with its context. The library holds a lock while it
// connects or writes, so that nothing else could end a call on a stalled network.
type dialer struct {
	ctx     context.Context
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
	release func() bool // detaches the latest connection from the context
	err     error       // of the latest call
}

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := d.dial(d.ctx, network, address)
	d.err = err
	if err != nil {
		return nil, err
	}
	if d.release != nil {
		d.release()
	}
	d.release = context.AfterFunc(d.ctx, func() { _ = conn.Close() })
	return conn, nil
}

// A session is one connection. Any trouble ends it, and its context then has the cause.
type session struct {
	*nats.Conn
	line *line
	ctx  context.Context
	end  context.CancelCauseFunc
}

// open begins a session. If the server denies it something, the error names the purpose and the fix.
func (l *Link) open(ctx context.Context, purpose, fix string) (*session, error) {
	c, err := l.readCredentials()
	if err != nil {
		return nil, refusal{err}
	}
	s := &session{}
	s.ctx, s.end = context.WithCancelCause(ctx)
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := l.dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		s.line = &line{Conn: conn}
		return s.line, nil
	}
	const pingEvery = time.Minute
	s.Conn, err = l.connect(&dialer{ctx: s.ctx, dial: dial}, c, nats.NoReconnect(), nats.Name("jetlag"),
		nats.PingInterval(pingEvery), nats.MaxPingsOutstanding(int(PingTimeout/pingEvery)),
		nats.ClosedHandler(func(*nats.Conn) { s.end(fmt.Errorf("the connection to %s is lost", l.Server())) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				s.end(refuse("%s does not let %s %s: %s", l.Server(), c.holder(), purpose, fix))
			}
		}))
	if err != nil {
		s.end(err)
		return nil, err
	}
	return s, nil
}

func (c Credentials) holder() string {
	if c.Name != "" {
		return fmt.Sprintf("%q", c.Name)
	}
	return "the holder of " + cmp.Or(c.path, "no credentials")
}

func (s *session) close() {
	s.end(nil)
	s.Close()
}

// why returns what ended the session, given an error that followed from that.
func (s *session) why(err error) error {
	if s.IsClosed() {
		<-s.ctx.Done()
	}
	if cause := context.Cause(s.ctx); cause != nil {
		return cause
	}
	return err
}

// keepTrying calls try until the context ends, or the broker has refused it several times.
// try calls works whenever it makes progress, which resets the pause and the count of refusals.
func keepTrying(ctx context.Context, say func(string), try func(works func(how string)) error) error {
	const (
		firstPause, longestPause = 200 * time.Millisecond, 20 * time.Second
		// A hub takes a moment to learn of an enrolment.
		mostRefusals = 4
	)
	pause := firstPause
	refusals := 0
	said := ""
	sayOnce := func(text string) {
		if text != said && text != "" {
			say(text)
		}
		said = text
	}
	for {
		err := try(func(how string) {
			pause = firstPause
			refusals = 0
			sayOnce(how)
		})
		if ctx.Err() != nil {
			return nil //nolint:nilerr // that is how a link is ended
		}
		if _, refused := errors.AsType[refusal](err); refused {
			refusals++
			if refusals == mostRefusals {
				return err
			}
			if refusals == 1 {
				pause = firstPause
			}
		} else {
			sayOnce(err.Error())
		}
		// The jitter keeps a fleet from coming back all at once.
		if !mono.Sleep(ctx, pause/2+rand.N(pause/2)) {
			return nil
		}
		pause = min(pause*3/2, longestPause)
	}
}
