package natslink

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/pelletier/go-toml/v2"

	"jetlag/internal/sys/textfile"
)

// DefaultCredentials is read if it exists, unless the URL or JETLAG_CREDS names another file.
const DefaultCredentials = "/etc/jetlag/hub.creds"

// CredentialsVersion is that of the files which this code reads and writes.
const CredentialsVersion = 1

// Credentials is the file that jetlag-hub enrol writes.
// One for a cluster of the user's own may have a password or a token instead.
type Credentials struct {
	Version int    `toml:"version"`
	Name    string `toml:"name,omitempty"`
	// Seed is a private NKey. It signs the server's challenge, and never leaves the machine.
	Seed         string `toml:"seed,omitempty"`
	User         string `toml:"user,omitempty"`
	Password     string `toml:"password,omitempty"`
	Token        string `toml:"token,omitempty"`
	HTTPPassword string `toml:"http_password,omitempty"`

	path, jwt string
}

// readCredentials returns none if no file is named and the default is absent. Its errors repeat nothing from the file.
func (l *Link) readCredentials() (Credentials, error) {
	named := cmp.Or(l.credentials, os.Getenv("JETLAG_CREDS"))
	path := cmp.Or(named, DefaultCredentials)
	text, err := readText(path)
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		return Credentials{}, nil
	}
	if err != nil {
		return Credentials{}, fmt.Errorf("cannot read the credentials: %w: "+
			"name a file from jetlag-hub enrol that you may read", err)
	}
	c, err := parseCredentials(text)
	if err != nil {
		return Credentials{}, fmt.Errorf("%s %w", path, err)
	}
	c.path = path
	return c, nil
}

// readText leaves bytes that are not UTF-8 as they are, so that a password with one is refused and not changed.
func readText(path string) ([]byte, error) {
	const largest = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(textfile.NewReader(file), largest))
}

// parseCredentials returns errors that follow the file's name in a sentence.
func parseCredentials(text []byte) (c Credentials, err error) {
	if bytes.Contains(text, []byte("BEGIN NATS USER JWT")) {
		return parseNSC(text)
	}
	const fix = "copy the file from jetlag-hub enrol again, unchanged"
	err = toml.Unmarshal(text, &c)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return c, fmt.Errorf("is not TOML in UTF-8 at line %d: %s", line, fix)
	}
	if c.Version > CredentialsVersion {
		return c, fmt.Errorf("has version %d, and this jetlag reads up to %d: upgrade jetlag",
			c.Version, CredentialsVersion)
	}
	if err != nil || c.Seed == "" && c.User == "" && c.Token == "" {
		return c, errors.New("has no seed, user or token: " + fix)
	}
	if _, err := nkeys.FromSeed([]byte(c.Seed)); c.Seed != "" && err != nil {
		return c, errors.New("has a damaged seed: " + fix)
	}
	return c, nil
}

// parseNSC reads the file that NATS's own tool nsc writes.
func parseNSC(text []byte) (Credentials, error) {
	key, err := nkeys.ParseDecoratedUserNKey(text)
	if err != nil {
		return Credentials{}, errors.New("has a JWT, but no user's seed: copy the whole file from nsc")
	}
	jwt, _ := nkeys.ParseDecoratedJWT(text) // the server judges it
	seed, err := key.Seed()
	return Credentials{Seed: string(seed), jwt: jwt}, err
}

func (c Credentials) option() nats.Option {
	return func(o *nats.Options) error {
		o.User = c.User
		o.Password = c.Password
		o.Token = c.Token
		if c.Seed == "" {
			return nil
		}
		if c.jwt != "" {
			return nats.UserJWTAndSeed(c.jwt, c.Seed)(o)
		}
		key, err := nkeys.FromSeed([]byte(c.Seed))
		if err != nil {
			return err
		}
		o.SignatureCB = key.Sign
		o.Nkey, err = key.PublicKey()
		return err
	}
}
