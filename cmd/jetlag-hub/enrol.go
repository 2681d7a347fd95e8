package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"

	"jetlag/internal/hub/access"
	"jetlag/internal/link/natslink"
	"jetlag/internal/sys/termtext"
)

func oneName(c *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one name: %s", c.UseLine())
	}
	return nil
}

type enrolFlags struct {
	operator, hub, cluster bool
	boards                 []string
	out                    string
}

func enrolCommand() *cobra.Command {
	var f enrolFlags
	c := &cobra.Command{
		Use:     "enrol NAME",
		Aliases: []string{"enroll"},
		Short:   "Give a board, a gateway or an operator credentials",
		Long: `Write a file of credentials with which a board can send as NAME, and do nothing
else. A running hub takes them at once. From the first enrolment on, the hub's
own server refuses everybody who has none; from the first operator on, so does
the page.`,
		Example: `  jetlag-hub enrol robot-7
  jetlag-hub enrol --operator ana
  jetlag-hub enrol --gateway robot-8,robot-9 dock`,
		Args: oneName,
		RunE: func(c *cobra.Command, args []string) error {
			dir, err := dataDir(c)
			if err != nil {
				return err
			}
			return f.enrol(dir, args[0], c.Flags().Changed("gateway"))
		},
	}
	c.Flags().BoolVar(&f.operator, "operator", false, "for a person: the page, jetlag remote and jetlag receive")
	c.Flags().StringSliceVar(&f.boards, "gateway", nil, "for jetlag receive --to, which may send for these `BOARDS`")
	c.Flags().BoolVar(&f.hub, "hub", false, "for jetlag-hub --nats")
	c.Flags().BoolVar(&f.cluster, "cluster", false, "also print the user to add to a cluster's configuration")
	c.Flags().StringVar(&f.out, "out", "", "the `FILE` for the credentials (default NAME.creds)")
	c.MarkFlagsMutuallyExclusive("operator", "gateway", "hub")
	return c
}

func (f *enrolFlags) enrol(dir, name string, gateway bool) error {
	path := cmp.Or(f.out, natslink.Token(name)+".creds")
	m := access.Member{Name: name, Role: access.Board}
	use := fmt.Sprintf(
		"Move that file to %s on the board, and run there:\n  jetlag agent --board %s --to nats://HUB:4222", natslink.DefaultCredentials, quoted(name))
	withFile := quoted("nats://HUB:4222?creds=" + path)
	switch {
	case f.operator:
		m.Role, use = access.Operator, "The page takes the http_password in that file. To ask a board:\n  jetlag remote "+quoted("nats://HUB:4222/BOARD?creds="+path)+" status"
	case f.hub:
		m.Role = access.Hub
		use = "Once the cluster has this user:\n  jetlag-hub --nats " + withFile
	case gateway:
		m.Role = access.Gateway
		use = "On the gateway:\n  jetlag receive serial:/dev/ttyUSB0 --to " + withFile
		for _, board := range f.boards {
			m.Boards = append(m.Boards, strings.TrimSpace(board))
		}
	}
	written := false
	err := access.Change(dir, func(r *access.Roster) error {
		credentials, err := r.Enrol(m)
		if err == nil {
			m = r.Members[len(r.Members)-1]
			err = writeSecrets(path, credentials)
		}
		written = err == nil
		return err
	})
	if err != nil {
		if written {
			_ = os.Remove(path) // they open nothing
		}
		return err
	}
	fmt.Println(termtext.Printable(fmt.Sprintf("Enrolled the %s %q in %s. Its secrets are in %s, and nowhere else.\n%s", m.Role, name, dir, path, use)))
	if f.cluster || f.hub {
		fmt.Printf("\nAdd this to the users of each server, and reload it. %s has all of them.\n\n%s", filepath.Join(dir, access.UsersFile), m.NATSUser())
	}
	return nil
}

func writeSecrets(path string, c natslink.Credentials) error {
	text, err := toml.Marshal(c)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists: remove it, or give another --out", path)
	} else if err != nil {
		return fmt.Errorf("%w: give --out a file in a folder that you may write to", err)
	}
	_, err = file.Write(append([]byte("# Credentials for a jetlag hub. Keep them secret.\n"), text...))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// quoted returns a word as a shell takes it.
func quoted(word string) string {
	if natslink.Token(word) == word {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "Take credentials back",
		Long:  "Take credentials back. A running hub drops their connections at once. What a\nboard has sent stays.",
		Args:  oneName,
		RunE: func(c *cobra.Command, args []string) error {
			dir, err := dataDir(c)
			if err == nil {
				err = access.Change(dir, func(r *access.Roster) error { return r.Revoke(args[0]) })
			}
			if err == nil {
				fmt.Printf("Revoked %q. A cluster needs %s anew, and a reload.\n", args[0], filepath.Join(dir, access.UsersFile))
			}
			return err
		},
	}
}

func membersCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "members",
		Short: "List who has credentials",
		Args:  cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			dir, err := dataDir(c)
			if err != nil {
				return err
			}
			r, err := access.Read(dir)
			if err != nil {
				return err
			} else if len(r.Members) == 0 {
				say("nobody is enrolled in " + dir)
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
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
		},
	}
}
