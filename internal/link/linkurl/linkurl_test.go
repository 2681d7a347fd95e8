package linkurl_test

import (
	"strings"
	"testing"

	"jetlag/internal/link/linkurl"
)

func TestEachSchemeGivesItsLink(t *testing.T) {
	t.Setenv("JETLAG_AGENT", "/from/env")
	for url, want := range map[string]string{
		"SERIAL:/dev/ttyS1": "serial:/dev/ttyS1?baud=115200",
		"nats://hub":        "nats://hub:4222",
		"tls://hub:1":       "tls://hub:1",
		"agent":             "agent:/from/env",
		"agent:/given":      "agent:/given",
	} {
		if l, err := linkurl.Parse(url); err != nil || l.String() != want {
			t.Errorf("%q: %v, %v", url, l, err)
		}
	}
}

func TestABadURLIsToldTheFixWithoutItsSecret(t *testing.T) {
	for url, want := range map[string]string{
		"/dev/ttyUSB0":                      "give serial:/dev/ttyUSB0",
		"http://me:secret@hub":              `"http" is no link`,
		"secret@hub:4222":                   `"hub" is no link`,
		"agent:" + strings.Repeat("x", 108): "over 107 bytes",
	} {
		_, err := linkurl.Parse(url)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", url, err)
		}
	}
}
