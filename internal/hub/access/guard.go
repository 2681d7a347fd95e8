package access

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"jetlag/internal/sys/mono"
)

// Guard holds the roster of a running hub.
type Guard struct {
	dir    string
	roster atomic.Pointer[Roster]
	seen   string // the stamp of the file that was last read
}

// NewGuard reads the roster in a data folder.
func NewGuard(dir string) (*Guard, error) {
	g := &Guard{dir: dir}
	g.seen = g.stamp()
	r, err := Read(dir)
	g.roster.Store(r)
	return g, err
}

// Roster returns the one in force, which must not be changed.
func (g *Guard) Roster() *Roster { return g.roster.Load() }

func (g *Guard) stamp() string {
	info, err := os.Stat(filepath.Join(g.dir, RosterFile))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.ModTime(), info.Size())
}

// Watch puts each change of the roster's file into force, until the context ends.
func (g *Guard) Watch(ctx context.Context, apply func(*Roster) error, say func(string)) {
	for mono.Sleep(ctx, 100*time.Millisecond) {
		stamp := g.stamp()
		if stamp == g.seen {
			continue
		}
		g.seen = stamp
		if err := g.reload(apply); err != nil {
			say(fmt.Sprintf("the members stay as they were: %v", err))
		} else {
			say("the change of members is in force")
		}
	}
}

// reload refuses a change that would take a guard away. That needs a restart, which checks the addresses.
func (g *Guard) reload(apply func(*Roster) error) error {
	r, err := Read(g.dir)
	if err != nil {
		return err
	}
	if old := g.Roster(); old.GuardsNATS() && !r.GuardsNATS() || old.GuardsHTTP() && !r.GuardsHTTP() {
		return fmt.Errorf("%s is gone, or has lost its operators: restore it, or restart the hub", RosterFile)
	}
	if err := apply(r); err != nil {
		return err
	}
	g.roster.Store(r)
	return nil
}

// howToEnrol does not name the data folder, since it is said to strangers.
const howToEnrol = "jetlag-hub enrol --operator NAME, with the hub's own --data"

// A Denial writes the answer to a request that is not let through.
type Denial func(w http.ResponseWriter, request *http.Request, status int, why string)

// HTTP lets only operators through. While there is none, the server must listen on loopback.
func (g *Guard) HTTP(next http.Handler, deny Denial) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch r := g.Roster(); {
		case r.GuardsHTTP() && !r.admits(request):
			r.refuse(w, request, deny)
		case !r.GuardsHTTP() && !namesLoopback(request.Host):
			// Any web page can have its own name resolve to loopback, and would then be allowed to read.
			deny(w, request, http.StatusForbidden, "this hub has no password, so it answers only to localhost: "+
				"for another name, run "+howToEnrol)
		default:
			next.ServeHTTP(w, request)
		}
	})
}

// passwordHash returns that of a request's password, which may also be a bearer token.
func passwordHash(request *http.Request) string {
	_, password, ok := request.BasicAuth()
	scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if !ok && strings.EqualFold(scheme, "Bearer") {
		password = token
	}
	return hash(strings.TrimSpace(password))
}

// admits goes by the password alone.
func (r *Roster) admits(request *http.Request) bool {
	given := []byte(passwordHash(request))
	return slices.ContainsFunc(r.Members, func(m Member) bool {
		return m.Role == Operator && subtle.ConstantTimeCompare(given, []byte(m.Password)) == 1
	})
}

// refuse says why a request is not admitted.
func (r *Roster) refuse(w http.ResponseWriter, request *http.Request, deny Denial) {
	// A browser would hold the open page's own request back behind a dialog, and the page could not say why.
	if request.Header.Get("X-Requested-With") == "" {
		w.Header().Set("WWW-Authenticate", `Basic realm="jetlag-hub", charset="UTF-8"`)
	}
	why := "give an operator's name, and the http_password from that operator's file"
	if slices.Contains(r.RevokedPasswords, passwordHash(request)) {
		why = "this password has been revoked: get a new one with " + howToEnrol
	}
	deny(w, request, http.StatusUnauthorized, why)
}

func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}
