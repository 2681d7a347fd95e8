// Package members carries out jetlag-hub's enrol, revoke and members. It changes the roster of package access,
// writes each member's file of credentials, and tells the user what to do next.
package members

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/pelletier/go-toml/v2"

	"jetlag/internal/hub/access"
	"jetlag/internal/link/natslink"
	"jetlag/internal/sys/files"
	"jetlag/internal/sys/termtext"
)

// An Enrolment asks for a new member.
type Enrolment struct {
	Name       string
	Role       access.Role
	Boards     []string // for which a gateway speaks
	File       string   // for the credentials; NAME.creds if empty
	ForCluster bool     // also print the member's entry in a cluster's configuration
}

// Enrol adds a member to the roster in a data folder, and writes its credentials. After an error it has done neither.
func Enrol(out io.Writer, dir string, e Enrolment) error {
	path := cmp.Or(e.File, natslink.Token(e.Name)+".creds")
	m := access.Member{Name: e.Name, Role: e.Role}
	for _, board := range e.Boards {
		m.Boards = append(m.Boards, strings.TrimSpace(board))
	}
	m, err := add(dir, m, path)
	if err != nil {
		return err
	}
	done := fmt.Sprintf("Enrolled the %s %q in %s. Its secrets are in %s, and nowhere else.", m.Role, m.Name, dir, path)
	fmt.Fprintln(out, termtext.Printable(done+"\n"+howToUse(m, path)))
	if e.ForCluster || m.Role == access.Hub {
		fmt.Fprintf(out, "\nAdd this to the users of each server, and reload it. %s has all of them.\n\n%s",
			filepath.Join(dir, access.UsersFile), m.NATSUser())
	}
	return nil
}

// add returns the member with its new key. It writes the credentials before the roster,
// so that nobody is enrolled whose secrets are lost.
func add(dir string, m access.Member, path string) (access.Member, error) {
	var file *files.Output
	err := access.Change(dir, func(r *access.Roster) error {
		credentials, err := r.Enrol(m)
		if err != nil {
			return err
		}
		m = r.Members[len(r.Members)-1]
		if file, err = createCredentials(path); err != nil {
			return err
		}
		return writeCredentials(file, credentials)
	})
	if file == nil {
		return m, err
	}
	if err != nil {
		file.Remove() // If it stays, it opens nothing.
	}
	_ = file.Close() // It is synced or removed.
	return m, err
}

func createCredentials(path string) (*files.Output, error) {
	file, err := files.Create(path, files.Options{Private: true})
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists: remove it, or give another --out", path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: give --out a file in a folder that you may write to", err)
	}
	return file, nil
}

func writeCredentials(file *files.Output, c natslink.Credentials) error {
	text, err := toml.Marshal(c)
	if err != nil {
		return err
	}
	const heading = "# Credentials for a jetlag hub. Keep them secret.\n"
	if _, err := file.WriteString(heading + string(text)); err != nil {
		return err
	}
	return file.Sync()
}

// howToUse returns the next step for a new member whose credentials are at path.
func howToUse(m access.Member, path string) string {
	url := shellQuote("nats://HUB:4222?creds=" + path)
	switch m.Role {
	case access.Operator:
		return "The page takes the http_password in that file. To ask a board:\n" +
			"  jetlag remote " + shellQuote("nats://HUB:4222/BOARD?creds="+path) + " status"
	case access.Hub:
		return "Once the cluster has this user:\n  jetlag-hub --nats " + url
	case access.Gateway:
		return "On the gateway:\n  jetlag receive serial:/dev/ttyUSB0 --to " + url
	}
	return "Move that file to " + natslink.DefaultCredentials + " on the board, and run there:\n" +
		"  jetlag agent --board " + shellQuote(m.Name) + " --to nats://HUB:4222"
}

// shellQuote returns a word as it is typed into a shell. What a subject need not escape, a shell need not either.
func shellQuote(word string) string {
	if natslink.Token(word) == word {
		return word
	}
	return termtext.SingleQuoted(word)
}

// Revoke takes a member's credentials back.
func Revoke(out io.Writer, dir, name string) error {
	if err := access.Change(dir, func(r *access.Roster) error { return r.Revoke(name) }); err != nil {
		return err
	}
	fmt.Fprintf(out, "Revoked %q. A cluster needs %s anew, and a reload.\n", name, filepath.Join(dir, access.UsersFile))
	return nil
}

// List writes one line for each member. If there is none, it tells say.
func List(out io.Writer, dir string, say func(string)) error {
	r, err := access.Read(dir)
	if err != nil {
		return err
	}
	if len(r.Members) == 0 {
		say("nobody is enrolled in " + dir)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, m := range r.Members {
		role := string(m.Role)
		if m.Key == "" {
			role += ", revoked"
		} else if m.Role == access.Gateway {
			role += fmt.Sprintf(" for %q", m.Boards)
		}
		fmt.Fprintf(table, "%q\t%s\n", m.Name, role)
	}
	return table.Flush()
}
