// Package access says who may do what at a hub, over NATS and over HTTP.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nkeys"

	"jetlag/internal/link/natslink"
	"jetlag/internal/sys/files"
	"jetlag/internal/sys/lockfile"
)

// The files in a hub's data folder. Neither holds a secret.
const (
	RosterFile = "access.json"
	// UsersFile is the roster as a part of nats-server's configuration.
	UsersFile = "nats-users.conf"
)

const rosterVersion = 1

// Role is what a member may do.
type Role string

// The roles. docs/reference/fleet.md lists what each may do.
const (
	Board    Role = "board"
	Gateway  Role = "gateway"
	Operator Role = "operator"
	Hub      Role = "hub"
)

// Member is one holder of credentials.
type Member struct {
	Name   string   `json:"name"`
	Role   Role     `json:"role"`
	Boards []string `json:"boards,omitempty"` // for which a gateway speaks
	// Key is the public NKey. It is absent once the member is revoked, as is the next.
	Key string `json:"key,omitempty"`
	// Password is the SHA-256 of an operator's HTTP password. That is random and long, so it needs no slow hash.
	Password string `json:"password_sha256,omitempty"`
}

// Roster keeps those who are revoked too, so that revoking the last does not open the hub to all.
type Roster struct {
	Version int      `json:"jetlag"`
	Members []Member `json:"members"`
	// RevokedPasswords has the SHA-256 of each, only so that whoever still gives one can be told why it fails.
	RevokedPasswords []string `json:"revoked_passwords_sha256,omitempty"`
}

// Read returns the roster in a data folder, which is empty if there is none.
func Read(dir string) (*Roster, error) {
	path := filepath.Join(dir, RosterFile)
	r := &Roster{}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Roster{Version: rosterVersion}, nil
	}
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, r)
	if r.Version > rosterVersion {
		return nil, fmt.Errorf("%s has version %d: upgrade jetlag-hub", path, r.Version)
	}
	if err == nil && (r.Version < 1 || len(r.Members) == 0) {
		err = errors.New("it has no version, or no members")
	}
	for _, m := range r.Members {
		err = errors.Join(err, m.check())
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): restore it, or remove it and enrol everybody again", path, err)
	}
	return r, nil
}

func (m Member) check() error {
	knownRole := slices.Contains([]Role{Board, Gateway, Operator, Hub}, m.Role)
	if !knownRole || m.Key != "" && !nkeys.IsValidPublicUserKey(m.Key) {
		return fmt.Errorf("%.30q has no valid role and key", m.Name)
	}
	if m.Role == Gateway && len(m.Boards) == 0 {
		return errors.New("name the boards for which the gateway speaks")
	}
	for _, name := range append([]string{m.Name}, m.Boards...) {
		if err := natslink.CheckName(name); err != nil {
			return err
		}
	}
	return nil
}

// GuardsNATS reports whether the broker asks for credentials: once anybody has been enrolled.
func (r *Roster) GuardsNATS() bool { return len(r.Members) > 0 }

// GuardsHTTP reports whether the page asks for a password: once an operator has been enrolled.
func (r *Roster) GuardsHTTP() bool {
	return slices.ContainsFunc(r.Members, func(m Member) bool { return m.Role == Operator })
}

func (r *Roster) find(name string) int {
	return slices.IndexFunc(r.Members, func(m Member) bool { return m.Name == name && m.Key != "" })
}

// Enrol adds a member, and returns its secrets, which are kept nowhere else.
func (r *Roster) Enrol(m Member) (natslink.Credentials, error) {
	c := natslink.Credentials{Version: natslink.CredentialsVersion, Name: m.Name}
	if err := m.check(); err != nil {
		return c, err
	}
	if r.find(m.Name) >= 0 {
		return c, fmt.Errorf("%q is enrolled already: to give it new credentials, run jetlag-hub revoke first", m.Name)
	}
	m.Key, c.Seed = NewKey()
	if m.Role == Operator {
		c.HTTPPassword = rand.Text()
		m.Password = hash(c.HTTPPassword)
	}
	// A revoked member of the same name and role is replaced.
	r.Members = slices.DeleteFunc(r.Members, func(old Member) bool { return old.Name == m.Name && old.Role == m.Role })
	r.Members = append(r.Members, m)
	return c, nil
}

// NewKey makes a user's NKey.
func NewKey() (public, seed string) {
	// These fail only with the system's randomness, which ends the program by itself.
	pair, _ := nkeys.CreateUser()
	public, _ = pair.PublicKey()
	private, _ := pair.Seed()
	return public, string(private)
}

func hash(password string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(password))) }

// Revoke makes a member's credentials worthless.
func (r *Roster) Revoke(name string) error {
	at := r.find(name)
	if at < 0 {
		return fmt.Errorf("%q is not enrolled: see jetlag-hub members, and check --data", name)
	}
	if password := r.Members[at].Password; password != "" {
		r.RevokedPasswords = append(r.RevokedPasswords, password)
	}
	r.Members[at].Key = ""
	r.Members[at].Password = ""
	return nil
}

// Change stores what a function makes of the roster, unless that fails. Changes wait for each other.
func Change(dir string, change func(*Roster) error) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	lock, err := lockfile.Take(filepath.Join(dir, "roster.lock"), time.Minute)
	if err != nil {
		return err
	}
	defer lockfile.Release(lock)
	r, err := Read(dir)
	if err != nil {
		return err
	}
	if err := change(r); err != nil {
		return err
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := files.Replace(filepath.Join(dir, UsersFile), r.natsUsers()); err != nil {
		return err
	}
	if err := files.Replace(filepath.Join(dir, RosterFile), append(text, '\n')); err != nil {
		return err
	}
	return folder.Sync()
}
