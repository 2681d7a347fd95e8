package agent

import (
	"strings"
	"testing"
	"time"
)

func TestALabelCannotForgeALineOfTheTextfile(t *testing.T) {
	status := &Status{Board: "a", Labels: map[string]string{"site": "x\"\n\r\x1b[2J\u202e"}}
	if got := metrics(status, time.Unix(0, 0)); !strings.Contains(got, `="x\"\\n\\r\\x1b[2J\\u202e"} 1`) {
		t.Errorf("got %q", got)
	}
}
