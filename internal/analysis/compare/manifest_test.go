package compare

import (
	"strings"
	"testing"

	"jetlag/internal/record"
)

func TestTwoBuildsOfAProgramAreNotSaidToHaveDoneDifferentJobs(t *testing.T) {
	got := jobWarnings([]Difference{{Key: "input.sha256"}}, &record.Manifest{Watch: &record.Watch{}})
	if len(got) != 1 || !strings.Contains(got[0], "differ in their commands") {
		t.Errorf("got %q", got)
	}
}
