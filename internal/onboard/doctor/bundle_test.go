package doctor

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"jetlag/internal/onboard/selftest"
)

func TestABundleHasTheReportAndTheChecksAndOverwritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	path, err := SaveBundle("", diagnosed(all()), []selftest.Check{{Name: "gpu min", Result: selftest.Passed}})
	if err != nil || !strings.HasPrefix(path, "bundle-") {
		t.Fatal(path, err)
	}
	if _, err := SaveBundle(path, &Report{Host: "other"}, nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("saving over it: %v", err)
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"bundle": 1`, `"host": "robot-7"`, `"findings": []`, `"name": "gpu min"`} {
		if !bytes.Contains(saved, []byte(want)) {
			t.Errorf("no %s in %s", want, saved)
		}
	}
}
