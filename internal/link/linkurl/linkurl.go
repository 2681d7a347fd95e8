// Package linkurl turns a URL into its link.
package linkurl

import (
	"fmt"
	"strings"

	"jetlag/internal/link"
	"jetlag/internal/link/agentsock"
	"jetlag/internal/link/natslink"
	"jetlag/internal/link/serial"
)

// Parse checks a URL, and opens nothing.
func Parse(url string) (link.Link, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(url), ":")
	switch strings.ToLower(scheme) {
	case "serial":
		return serial.Parse(rest)
	case "nats", "tls":
		return natslink.Parse(url)
	case "agent":
		return agentsock.Parse(rest)
	}
	if strings.HasPrefix(scheme, "/dev/") {
		return nil, fmt.Errorf("a port needs its kind in front: give serial:%s", scheme)
	}
	// The rest of the text may hold a password, and what is before an @ may be a token.
	scheme = scheme[strings.LastIndex(scheme, "@")+1:]
	return nil, fmt.Errorf("%.20q is no link: give serial:/dev/ttyTHS1?baud=115200, nats://host:4222, or agent", scheme)
}
