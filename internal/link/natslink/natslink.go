// Package natslink is the link through NATS JetStream. docs/reference/fleet.md describes its subjects.
//
// It sends batches as plain publishes with replies, and no headers. The jetstream package would make
// the binary larger, and a header would put the largest batch over a server's default max_payload.
package natslink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// DefaultPort is NATS's own.
const DefaultPort = "4222"

// Link is the servers of one cluster.
type Link struct {
	scheme string
	hosts  []string
	board  string // the one to ask, or to receive from

	credentials string // the path given as creds=
	authority   string // the path given as ca=
	id          string // given as id=, to pick one of several boards with one name

	dial func(ctx context.Context, network, address string) (net.Conn, error)
}

const example = "as in nats://hub:4222, tls://a,b,c?creds=FILE&ca=FILE or nats://hub/BOARD"

var (
	hostName      = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	anotherScheme = regexp.MustCompile(`(?i),\s*(nats|tls)://`)
)

// Parse checks a URL, and opens nothing. Its errors repeat nothing of the URL, which may hold a secret.
func Parse(text string) (*Link, error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(text), "://")
	l := &Link{scheme: strings.ToLower(scheme), dial: tcp.DialContext}
	if strings.Contains(text, "@") {
		return nil, errors.New("a password in a URL shows in the list of processes: " +
			"put it into a file, and add ?creds=FILE (an @ in a name is %40)")
	}
	if !found || l.scheme != "nats" && l.scheme != "tls" {
		return nil, errors.New("give a URL, " + example)
	}
	rest, query, _ := strings.Cut(rest, "?")
	if strings.Contains(strings.ToLower(rest), "tls://") {
		l.scheme = "tls"
	}
	hosts, board, _ := strings.Cut(anotherScheme.ReplaceAllString(rest, ","), "/")
	for host := range strings.SplitSeq(hosts, ",") {
		address, ok := parseHost(strings.TrimSpace(host))
		if !ok {
			return nil, errors.New("the URL has no valid host and port: give them " + example)
		}
		l.hosts = append(l.hosts, address)
	}
	var err error
	l.board, err = url.PathUnescape(board)
	if err != nil || board != "" && CheckName(l.board) != nil {
		return nil, fmt.Errorf("the URL names no valid board: give up to %d bytes, with %%25 for a %% and %%3F for a ?",
			longestName)
	}
	if err := l.parseQuery(query); err != nil {
		return nil, err
	}
	return l, nil
}

func parseHost(text string) (address string, ok bool) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port, err = net.SplitHostPort(text + ":" + DefaultPort)
	}
	number, _ := strconv.ParseUint(port, 10, 64)
	ok = err == nil && number > 0 && number < 1<<16 && (hostName.MatchString(host) || net.ParseIP(host) != nil)
	return net.JoinHostPort(host, port), ok
}

func (l *Link) parseQuery(query string) error {
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		key, value, _ := strings.Cut(pair, "=")
		path, err := url.PathUnescape(value)
		named := err == nil && path != ""
		switch {
		case named && key == "creds":
			l.credentials = path
		case named && key == "ca":
			l.authority = path
		case named && key == "id" && l.board != "":
			l.id = path
		default:
			return errors.New("the URL takes only creds=FILE and ca=FILE, and after a board's name id=ID: " +
				"a secret belongs in the first of these files")
		}
	}
	return nil
}

func (l *Link) String() string {
	escape := strings.NewReplacer("%2F", "/", "&", "%26", "@", "%40", ",", "%2C", ":", "%3A")
	text := l.Server()
	if l.board != "" {
		text += "/" + escape.Replace(url.PathEscape(l.board))
	}
	separator := "?"
	for _, pair := range []struct{ key, value string }{{"creds", l.credentials}, {"ca", l.authority}, {"id", l.id}} {
		if pair.value != "" {
			text += separator + pair.key + "=" + escape.Replace(url.PathEscape(pair.value))
			separator = "&"
		}
	}
	return text
}

// Server returns the URL without what is particular to its user.
func (l *Link) Server() string { return l.scheme + "://" + strings.Join(l.hosts, ",") }

func (l *Link) urls() string {
	urls := slices.Clone(l.hosts)
	for i := range urls {
		urls[i] = l.scheme + "://" + urls[i]
	}
	return strings.Join(urls, ",")
}

// nameOf returns the name to send under. Other links take a sender without one, and so does this.
func nameOf(board string) string { return cmp.Or(board, "unnamed") }
