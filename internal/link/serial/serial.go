// Package serial is the link over a serial port. It finds, checks and opens the port, and package wire does the rest.
package serial

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"jetlag/internal/link"
	"jetlag/internal/link/serial/wire"
)

const (
	defaultBaud = 115200
	leastBaud   = 9600
	mostBaud    = 4_000_000
	example     = "serial:/dev/ttyTHS1?baud=115200"
)

// Link is a port and its rate.
type Link struct{ wire.Line }

// Parse takes what follows "serial:".
func Parse(text string) (link.Link, error) {
	path, query, _ := strings.Cut(text, "?")
	path = strings.TrimSpace(path)
	if strings.HasPrefix(path, "//dev/") || strings.HasPrefix(path, "///") {
		path = filepath.Clean(path) // as other URLs are written
	}
	if path == "" {
		return nil, errors.New("the link names no port: give one, as in " + example)
	}
	if strings.HasPrefix(path, "tty") && !strings.Contains(path, "/") {
		return nil, fmt.Errorf("give the port's whole path, as in serial:/dev/%s", path)
	}
	baud := defaultBaud
	for setting := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(setting, "=")
		if !strings.EqualFold(strings.TrimSpace(name), "baud") {
			return nil, fmt.Errorf("a serial link has no setting %q: it takes only baud, as in %s", name, example)
		}
		var err error
		if baud, err = strconv.Atoi(strings.TrimSpace(value)); err != nil || baud < leastBaud || baud > mostBaud {
			return nil, fmt.Errorf("baud %q: give %d to %d, in plain digits", value, leastBaud, mostBaud)
		}
	}
	o := &opener{path: path, baud: baud, system: system{root: "/"}}
	return &Link{wire.Line{Name: path, Baud: baud, Open: o.open}}, nil
}

func (l *Link) String() string { return fmt.Sprintf("serial:%s?baud=%d", l.Name, l.Baud) }
