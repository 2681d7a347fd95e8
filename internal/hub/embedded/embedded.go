// Package embedded is the NATS server inside a hub that has no cluster.
package embedded

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"jetlag/internal/hub"
	"jetlag/internal/hub/access"
	"jetlag/internal/link/natslink"
	"jetlag/internal/sys/lockfile"
)

// Options says where the server listens and stores.
type Options struct {
	Listen *net.TCPAddr
	Dir    string
	TLS    *tls.Config // or nil
	Say    func(string)
}

// Server is a running server.
type Server struct {
	options   *server.Options
	say       func(string)
	lock      *os.File
	key, seed string // the hub's own, new at each start
	addr      *net.TCPAddr
	failure   atomic.Pointer[error] // of a write, until the server has been started again

	mu     sync.Mutex
	server *server.Server
	roster *access.Roster
}

// Start returns once the server listens.
func Start(o Options, roster *access.Roster) (_ *Server, err error) {
	s := &Server{options: o.serverOptions(), say: o.Say, roster: roster}
	s.key, s.seed = access.NewKey()
	if s.lock, err = lock(o.Dir); err != nil {
		return nil, err
	}
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	s.addr = s.server.Addr().(*net.TCPAddr)
	s.options.Port = s.addr.Port // for a later start, if the kernel chose it
	return s, nil
}

func (s *Server) start() error {
	fresh, err := server.NewServer(s.with(s.roster))
	if err != nil {
		return err
	}
	s.server = fresh
	log := newLogger(s.say)
	s.server.SetLogger(log, false, false)
	s.server.Start()
	for !s.server.ReadyForConnections(100 * time.Millisecond) {
		if len(log.fatal) > 0 {
			break
		}
	}
	if len(log.fatal) > 0 {
		s.shutDown()
		return <-log.fatal
	}
	return nil
}

func (s *Server) shutDown() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}

func (o Options) serverOptions() *server.Options {
	const pingEvery = 2 * time.Minute
	options := &server.Options{
		ServerName: "jetlag-hub",
		Host:       "0.0.0.0",
		Port:       o.Listen.Port,
		NoSigs:     true,
		MaxPayload: hub.MaxMessage,
		MaxSubs:    1000,
		TLSConfig:  o.TLS,
		// These are in seconds, and long enough for a robot's network.
		AuthTimeout: 10,
		TLSTimeout:  10,
		// On a slow link, one message may be under way for minutes in either direction.
		PingInterval:  pingEvery,
		MaxPingsOut:   int(natslink.PingTimeout / pingEvery),
		WriteDeadline: natslink.PingTimeout,
		// The nonce lets a board with credentials use a hub that asks for none.
		AlwaysEnableNonce: true,

		JetStream:  true,
		StoreDir:   o.Dir,
		SyncAlways: true,
		// The streams have limits of their own. The default here would depend on what is free at each start.
		JetStreamMaxStore:  1 << 60,
		JetStreamMaxMemory: 1 << 20,
	}
	if o.Listen.IP != nil {
		options.Host = o.Listen.IP.String()
	}
	if o.Listen.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	return options
}

// lock keeps a second hub out of a data folder, for as long as the file is open.
func lock(dir string) (*os.File, error) {
	file, err := lockfile.Take(filepath.Join(dir, "lock"), 0)
	if errors.Is(err, lockfile.ErrHeld) {
		return nil, fmt.Errorf("another hub uses %s: stop it, or give another --data", dir)
	}
	return file, err
}

// with returns the server's options with a user for the hub itself, and one for each member who is not revoked.
func (s *Server) with(roster *access.Roster) *server.Options {
	options := s.options.Clone()
	if !roster.GuardsNATS() {
		return options
	}
	for _, m := range append([]access.Member{{Role: access.Hub, Key: s.key}}, roster.Members...) {
		if m.Key == "" {
			continue
		}
		publish, subscribe := m.Subjects()
		if m.Key == s.key { // The hub takes the batches itself, and acknowledges them.
			publish = append(publish, natslink.Acks("*", ">"))
			subscribe = append(subscribe, natslink.Batches("*", "*", "*", "*"))
		}
		options.Nkeys = append(options.Nkeys, &server.NkeyUser{Nkey: m.Key, Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: publish},
			Subscribe: &server.SubjectPermission{Allow: subscribe},
		}})
	}
	return options
}

// Admit puts a roster into force, and drops the connections of those who are not in it.
func (s *Server) Admit(roster *access.Roster) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.server.ReloadOptions(s.with(roster)); err != nil {
		return err
	}
	s.roster = roster
	return nil
}

// Addr returns where it listens.
func (s *Server) Addr() *net.TCPAddr { return s.addr }

// InProcessConn connects to the server that is running now, so that the hub's connection outlasts a restart.
func (s *Server) InProcessConn() (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.server.InProcessConn()
}

// Connect makes the hub's own connection, which does not leave the process.
func (s *Server) Connect(options ...nats.Option) (*nats.Conn, error) {
	pair, err := nkeys.FromSeed([]byte(s.seed))
	if err != nil {
		return nil, err
	}
	return nats.Connect("", append(options, nats.InProcessServer(s), nats.Nkey(s.key, pair.Sign))...)
}

// Stop returns once the server has ended. [Server.Watch] must have returned.
func (s *Server) Stop() {
	s.shutDown()
	_ = s.lock.Close() // nothing was written to it
}
