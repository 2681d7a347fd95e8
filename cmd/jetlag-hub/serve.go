package main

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
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"jetlag/internal/hub"
	"jetlag/internal/hub/access"
	"jetlag/internal/hub/embedded"
	"jetlag/internal/hub/web"
	"jetlag/internal/link"
	"jetlag/internal/link/natslink"
)

type serveFlags struct {
	listen, http     string
	cluster          *natslink.Link
	certificate, key string
	hub              hub.Options
}

func serveCommand() *cobra.Command {
	var f serveFlags
	c := &cobra.Command{
		Use:   "jetlag-hub",
		Short: "Collect a fleet's runs, and serve a page and metrics",
		Long: `jetlag-hub collects a fleet's runs, and serves a page and /metrics.

With no flags it starts a NATS server of its own, on loopback. It listens beyond
loopback only with credentials: see jetlag-hub enrol --help. Replicas and
retention stay as they were last given.

Exit codes: 0 done, 2 error.`,
		Example: `  jetlag-hub
  jetlag-hub --listen :4222 --http :8443 --tls-cert hub.pem --tls-key hub.key
  jetlag-hub --nats 'tls://n1,n2,n3?creds=hub.creds' --keep-size 2TB`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // which may be a URL with a password, and so is not repeated
				return errors.New("the commands are enrol, revoke and members; see jetlag-hub --help")
			}
			return nil
		},
		RunE: func(c *cobra.Command, _ []string) (err error) {
			if f.cluster != nil && c.Flags().Changed("listen") {
				return errors.New("give --listen for a server of the hub's own, or --nats for a cluster, but not both")
			} else if f.hub.Scratch, err = dataDir(c); err != nil {
				return err
			}
			return f.serve(f.hub.Scratch)
		},
	}
	flags := c.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:"+natslink.DefaultPort, "the `ADDR` at which boards connect")
	flags.Func("nats", "use the cluster at this `URL`, and start no server", func(text string) (err error) {
		f.cluster, err = natslink.Parse(text)
		return err
	})
	flags.StringVar(&f.http, "http", "127.0.0.1:8080", "the `ADDR` of the page and /metrics")
	flags.StringVar(&f.certificate, "tls-cert", "", "a certificate `FILE` in PEM, for NATS and HTTP")
	flags.StringVar(&f.key, "tls-key", "", "the `FILE` with its key")
	flags.Func("replicas", "keep each stream on `N` servers (at first 3 in a cluster)", func(text string) (err error) {
		if f.hub.Replicas, err = strconv.Atoi(text); err != nil || f.hub.Replicas < 1 || f.hub.Replicas > 5 {
			return errors.New("give a number from 1 to 5")
		}
		return nil
	})
	flags.Func("keep-for", "discard batches older than `D` (at first 30d)", func(text string) (err error) {
		f.hub.KeepFor, err = parseAge(text)
		return err
	})
	flags.Func("keep-size", "discard the oldest batches beyond this `SIZE` (at first 10GB)", func(text string) (err error) {
		f.hub.KeepSize, err = parseSize(text)
		return err
	})
	return c
}

// A plan is where to listen, once that has been found safe.
type plan struct {
	nats, http *net.TCPAddr // nats is nil with a cluster
	tls        *tls.Config
}

func (f *serveFlags) plan(roster *access.Roster, dir string) (p plan, err error) {
	if p.http, err = resolve("http", f.http); err != nil {
		return p, err
	} else if !p.http.IP.IsLoopback() && !roster.GuardsHTTP() {
		return p, fmt.Errorf("--http %s is beyond loopback, and there are no credentials for the page: first run jetlag-hub enrol --operator NAME --data %s", f.http, dir)
	}
	if f.cluster == nil {
		if p.nats, err = resolve("listen", f.listen); err != nil {
			return p, err
		} else if !p.nats.IP.IsLoopback() && !roster.GuardsNATS() {
			return p, fmt.Errorf("--listen %s is beyond loopback, and no board has credentials: first run jetlag-hub enrol NAME --data %s", f.listen, dir)
		}
	}
	if f.certificate != "" || f.key != "" {
		pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
		if err != nil {
			return p, fmt.Errorf("%w: give both --tls-cert and --tls-key, as files in PEM", err)
		}
		p.tls = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	} else if !p.http.IP.IsLoopback() || p.nats != nil && !p.nats.IP.IsLoopback() {
		say("warning: without --tls-cert and --tls-key, the network can read and change all that crosses it, the page's password too")
	}
	return p, nil
}

func (f *serveFlags) serve(dir string) error {
	guard, err := access.NewGuard(dir)
	if err != nil {
		return err
	}
	p, err := f.plan(guard.Roster(), dir)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", p.http)
	if err != nil {
		return fmt.Errorf("%w: stop what uses that address, or give another --http", err)
	}
	defer listener.Close()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	var conn *nats.Conn
	admit := func(*access.Roster) error { return nil }
	if f.cluster != nil {
		conn, err = f.cluster.Connect(context.Background(), connectionOptions()...)
	} else {
		var server *embedded.Server
		if server, err = embedded.Start(embedded.Options{Listen: p.nats, Dir: dir, TLS: p.tls, Say: say}, guard.Roster()); err != nil {
			return err
		}
		defer server.Stop()
		admit = server.Admit
		p.nats = server.Addr()
		conn, err = server.Connect(connectionOptions()...)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	if conn.MaxPayload() < link.MaxMessage {
		say("warning: the cluster cannot pass on the largest answers of jetlag remote: set its max_payload to 2MB")
	}
	f.hub.Say = say
	h, err := hub.Open(ctx, conn, f.hub)
	if err != nil {
		return err
	}
	p.http = listener.Addr().(*net.TCPAddr)
	f.greet(os.Stdout, p, guard.Roster(), dir)

	var all sync.WaitGroup
	defer all.Wait()
	defer stop()
	all.Go(func() { h.Run(ctx) })
	all.Go(func() { guard.Watch(ctx, admit, say) })
	return serveHTTP(ctx, listener, p.tls, guard.HTTP(web.Handler(h)))
}

func connectionOptions() []nats.Option {
	return []nats.Option{
		nats.Name("jetlag-hub"), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.NoCallbacksAfterClientClose(),
		nats.ReconnectWait(250 * time.Millisecond), nats.PingInterval(5 * time.Second),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { say("the connection to the broker is lost") }),
		nats.ReconnectHandler(func(c *nats.Conn) { say("connected to " + c.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !errors.Is(err, nats.ErrBadHeaderMsg) { // a board's headers are not read
				say(err.Error())
			}
		}),
	}
}

// serveHTTP sets no time for a whole response, since a download may take long. The handler drops a client who stops reading.
func serveHTTP(ctx context.Context, listener net.Listener, secure *tls.Config, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, TLSConfig: secure.Clone(), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: log.New(os.Stderr, "", 0),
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

// greet says where the hub is, and how to connect a board.
func (f *serveFlags) greet(to io.Writer, p plan, roster *access.Roster, dir string) {
	page := "http://" + reachable(p.http)
	boards := ""
	if p.tls != nil {
		page = "https://" + reachable(p.http)
	}
	switch {
	case f.cluster != nil:
		boards = f.cluster.Server()
	case p.tls != nil:
		boards = "tls://" + reachable(p.nats)
	default:
		boards = "nats://" + reachable(p.nats)
	}
	how := fmt.Sprintf(`To connect a board, run jetlag-hub enrol NAME here, and then there:
  jetlag agent --board NAME --to %s`, boards)
	if f.cluster == nil && !roster.GuardsNATS() {
		how = fmt.Sprintf(`To send from this machine:
  jetlag run --to %[1]s
  jetlag agent --to %[1]s
For boards elsewhere, run jetlag-hub enrol NAME, and start with --listen :%d.`, boards, p.nats.Port)
	}
	fmt.Fprintf(to, "page     %s\nmetrics  %[1]s/metrics\nboards   %s\ndata     %s\n\n%s\n", page, boards, dir, how)
}

func reachable(address *net.TCPAddr) string {
	if name, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		return net.JoinHostPort(name, strconv.Itoa(address.Port))
	}
	return address.String()
}
