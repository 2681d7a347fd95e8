package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/link/inbox"
	"jetlag/internal/record"
)

func (s *server) download(w http.ResponseWriter, r *http.Request) error {
	board := parseBoardID(r.PathValue("board")).Name
	run := r.PathValue("run")
	if !record.IsRunID(run) {
		return fleet.ErrUnknown
	}
	return s.downloads.take(r.Context(), func() error {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", `attachment; filename="`+inbox.FileName(board, run)+`"`)
		to := &client{ResponseWriter: w}
		err := s.fleet.WriteRun(r.Context(), board, run, to)
		if err != nil && to.written {
			breakOff(w, r)
		}
		if err != nil {
			w.Header().Del("Content-Disposition")
		}
		return err
	})
}

// A client is a response that gives up on a reader who has stopped, and would otherwise keep its turn for ever.
type client struct {
	http.ResponseWriter
	written bool
}

func (c *client) Write(data []byte) (int, error) {
	c.written = true
	control := http.NewResponseController(c.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // the write tells of a lost connection
	// The wait for the broker's next batch is not the client's fault.
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	return c.ResponseWriter.Write(data)
}

// breakOff ends a response so that no client takes it for whole.
func breakOff(w http.ResponseWriter, r *http.Request) {
	// In HTTP/1.0, which proxies still speak, an orderly close is how a body ends. So it takes a reset.
	if !r.ProtoAtLeast(1, 1) {
		reset(w)
	}
	panic(http.ErrAbortHandler)
}

func reset(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // there is no other way to try
	}
	conn.Close()
}
