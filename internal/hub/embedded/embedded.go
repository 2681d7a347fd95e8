// Package embedded is the NATS server inside a hub that has no cluster.
package embedded

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"jetlag/internal/hub"
	"jetlag/internal/hub/access"
	"jetlag/internal/sys/lockfile"
)

// syncEvery bounds what a power cut loses. A sync for each batch would take most of a disk's time.
const syncEvery = 2 * time.Second

// Options says where the server listens and stores.
type Options struct {
	Listen *net.TCPAddr
	Dir    string
	TLS    *tls.Config // or nil
	Say    func(string)
}

// Server is a running server.
type Server struct {
	server    *server.Server
	options   *server.Options
	lock      *os.File
	key, seed string // the hub's own, new at each start
}

// Start returns once the server listens.
func Start(o Options, roster *access.Roster) (_ *Server, err error) {
	s := &Server{options: o.serverOptions()}
	s.key, s.seed = access.NewKey()
	if s.lock, err = lock(o.Dir); err != nil {
		return nil, err
	}
	if s.server, err = server.NewServer(s.with(roster)); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	log := newLogger(o.Say)
	s.server.SetLogger(log, false, false)
	s.server.Start()
	for !s.server.ReadyForConnections(100 * time.Millisecond) {
		if len(log.fatal) > 0 {
			break
		}
	}
	if len(log.fatal) > 0 {
		s.Stop()
		return nil, <-log.fatal
	}
	return s, nil
}

func (o Options) serverOptions() *server.Options {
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
		// The nonce lets a board with credentials use a hub that asks for none.
		AlwaysEnableNonce: true,

		JetStream:    true,
		StoreDir:     o.Dir,
		SyncInterval: syncEvery,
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
		options.Nkeys = append(options.Nkeys, &server.NkeyUser{Nkey: m.Key, Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: publish},
			Subscribe: &server.SubjectPermission{Allow: subscribe},
		}})
	}
	return options
}

// Admit puts a roster into force, and drops the connections of those who are not in it.
func (s *Server) Admit(roster *access.Roster) error { return s.server.ReloadOptions(s.with(roster)) }

// Addr returns where it listens.
func (s *Server) Addr() *net.TCPAddr { return s.server.Addr().(*net.TCPAddr) }

// Connect makes the hub's own connection, which does not leave the process.
func (s *Server) Connect(options ...nats.Option) (*nats.Conn, error) {
	pair, err := nkeys.FromSeed([]byte(s.seed))
	if err != nil {
		return nil, err
	}
	return nats.Connect("", append(options, nats.InProcessServer(s.server), nats.Nkey(s.key, pair.Sign))...)
}

// Stop returns once everything is on the disk.
func (s *Server) Stop() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
	_ = s.lock.Close() // nothing was written to it
}
