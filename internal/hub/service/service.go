// Package service puts a running hub together: the broker, the counting, the roster's guard and the HTTP server.
// It also decides where a hub may listen.
package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"golang.org/x/sync/errgroup"

	"jetlag/internal/hub"
	"jetlag/internal/hub/access"
	"jetlag/internal/hub/web"
	"jetlag/internal/link"
	"jetlag/internal/link/natslink"
)

// Options are jetlag-hub's flags, and where it writes.
type Options struct {
	Dir              string         // from [DataDir]
	Cluster          *natslink.Link // nil for a server of the hub's own
	Listen           string         // the address of that server
	HTTP             string         // the address of the page
	Certificate, Key string         // files in PEM; both are empty for no TLS
	Retention        hub.Retention

	Out io.Writer    // for the addresses, once the hub is up
	Say func(string) // for warnings and trouble
}

// DataDir returns the data folder, which it makes if need be. If none is given,
// it is the same from any working folder, so that enrol finds its hub.
func DataDir(given string) (string, error) {
	dir := given
	if dir == "" {
		state := os.Getenv("XDG_STATE_HOME")
		if state == "" {
			home, err := os.UserHomeDir()
			if err != nil {
				return "", errors.New("there is no home folder: give --data DIR")
			}
			state = filepath.Join(home, ".local", "state")
		}
		dir = filepath.Join(state, "jetlag-hub")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w: give --data a folder that you may write to", err)
	}
	return dir, nil
}

// Run serves until the context ends.
func Run(ctx context.Context, o Options) error {
	// Most of the heap is history, which stays. By default the collector would let as much again pile up.
	debug.SetGCPercent(25)
	guard, err := access.NewGuard(o.Dir)
	if err != nil {
		return err
	}
	at, err := o.endpoints(guard.Roster())
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", at.http)
	if err != nil {
		return fmt.Errorf("%w: stop what uses that address, or give another --http", err)
	}
	defer listener.Close()

	broker, err := o.openBroker(at, guard.Roster())
	if err != nil {
		return err
	}
	defer broker.close()
	options := hub.Options{Retention: o.Retention, Scratch: o.Dir, Say: o.Say}
	if broker.server != nil {
		options.Own = broker.server
	}
	h, err := hub.Open(ctx, broker.conn, options)
	if err != nil {
		return err
	}
	if broker.conn.MaxPayload() < link.MaxMessage {
		o.Say("warning: the cluster cannot pass on the largest answers of jetlag remote: set its max_payload to 2MB")
	}
	// A port that was given as 0 is known only now.
	at.http = listener.Addr().(*net.TCPAddr)
	at.nats = broker.addr()
	o.announce(at, guard.Roster())

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		h.Run(ctx)
		return nil
	})
	parts.Go(func() error {
		guard.Watch(ctx, broker.admit, o.Say)
		return nil
	})
	if broker.server != nil {
		parts.Go(func() error { return broker.server.Watch(ctx) })
	}
	page := web.Handler(h, func() []web.Step { return o.firstSteps(at, guard.Roster()) })
	parts.Go(func() error { return serveHTTP(ctx, listener, at.tls, guard.HTTP(page, web.Deny)) })
	return parts.Wait()
}

// serveHTTP sets no time for a whole response, since a download may take long.
// The handler drops a client who stops reading.
func serveHTTP(ctx context.Context, listener net.Listener, secure *tls.Config, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         secure.Clone(),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          log.New(os.Stderr, "", 0),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	var err error
	if secure != nil {
		err = server.ServeTLS(listener, "", "")
	} else {
		err = server.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
