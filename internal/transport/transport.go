// Package transport turns a URL into its link.
package transport

import (
	"fmt"
	"strings"

	"jetlag/internal/link"
	"jetlag/internal/link/local"
)

// Parse checks a URL, and opens nothing.
func Parse(url string) (link.Link, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(url), ":")
	switch strings.ToLower(scheme) {
	case "agent":
		return local.Parse(rest)
	}
	// The rest of the text may hold a password.
	return nil, fmt.Errorf("%.20q is no link: give serial:/dev/ttyTHS1?baud=115200, nats://host:4222, or agent", scheme)
}
