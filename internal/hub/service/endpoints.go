package service

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"strconv"

	"jetlag/internal/hub/access"
)

// endpoints are where a hub listens, once that has been found safe.
type endpoints struct {
	http *net.TCPAddr
	nats *net.TCPAddr // nil with a cluster
	tls  *tls.Config  // nil without a certificate
}

// endpoints allows an address beyond loopback only if the roster asks for credentials there.
func (o *Options) endpoints(roster *access.Roster) (at endpoints, err error) {
	if at.http, err = resolve("http", o.HTTP); err != nil {
		return at, err
	}
	if isExposed(at.http) && !roster.GuardsHTTP() {
		return at, fmt.Errorf("--http %s is beyond loopback, and there are no credentials for the page: "+
			"first run %s", o.HTTP, o.enrolCommand("--operator NAME"))
	}
	if o.Cluster == nil {
		if at.nats, err = resolve("listen", o.Listen); err != nil {
			return at, err
		}
	}
	if isExposed(at.nats) && !roster.GuardsNATS() {
		return at, fmt.Errorf("--listen %s is beyond loopback, and no board has credentials: "+
			"first run %s", o.Listen, o.enrolCommand("NAME"))
	}
	if o.Certificate == "" && o.Key == "" {
		if isExposed(at.http) || isExposed(at.nats) {
			o.Say("warning: without --tls-cert and --tls-key, " +
				"the network can read and change all that crosses it, the page's password too")
		}
		return at, nil
	}
	pair, err := tls.LoadX509KeyPair(o.Certificate, o.Key)
	if err != nil {
		return at, fmt.Errorf("%w: give both --tls-cert and --tls-key, as files in PEM", err)
	}
	at.tls = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	return at, nil
}

func isExposed(address *net.TCPAddr) bool { return address != nil && !address.IP.IsLoopback() }

// resolve looks a flag's address up once, so that the one which is checked is the one listened at.
func resolve(flag, address string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || address == "" {
		return nil, fmt.Errorf("give --%s an address of this machine and a port, "+
			"such as 127.0.0.1:8000, or :8000 for all its addresses", flag)
	}
	return resolved, nil
}

const (
	howToEnrol = `To connect a board, run this here:
  %s
and then there:
  jetlag agent --board NAME --to %s
`
	howToSendLocally = `To send from this machine:
  jetlag run --to %[1]s
  jetlag agent --to %[1]s
For boards elsewhere, run this, and start with --listen :%d:
  %s
`
)

// announce says where the hub is, and how to connect a board.
func (o *Options) announce(at endpoints, roster *access.Roster) {
	page := "http://" + reachable(at.http)
	if at.tls != nil {
		page = "https://" + reachable(at.http)
	}
	boards := o.boardsURL(at)
	enrol := o.enrolCommand("NAME")
	if o.Cluster != nil {
		enrol += " --cluster"
	}
	how := fmt.Sprintf(howToEnrol, enrol, boards)
	if o.Cluster == nil && !roster.GuardsNATS() {
		how = fmt.Sprintf(howToSendLocally, boards, at.nats.Port, enrol)
	}
	fmt.Fprintf(o.Out, "page     %s\nmetrics  %[1]s/metrics\nboards   %s\ndata     %s\n\n%s", page, boards, o.Dir, how)
}

// boardsURL returns where boards connect.
func (o *Options) boardsURL(at endpoints) string {
	switch {
	case o.Cluster != nil:
		return o.Cluster.Server()
	case at.tls != nil:
		return "tls://" + reachable(at.nats)
	}
	return "nats://" + reachable(at.nats)
}

// reachable puts the host's name in place of "all addresses", to which nobody can connect.
func reachable(address *net.TCPAddr) string {
	name, err := os.Hostname()
	if err != nil || !address.IP.IsUnspecified() {
		return address.String()
	}
	return net.JoinHostPort(name, strconv.Itoa(address.Port))
}
