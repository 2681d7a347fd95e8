package doctor

import (
	"bytes"
	"fmt"

	"jetlag/internal/onboard/selftest"
	"jetlag/internal/sys/files"
	"jetlag/internal/sys/termtext"
)

// bundleVersion is that of the file. Keys are added without changing it.
const bundleVersion = 1

type bundle struct {
	Version int `json:"bundle"`
	*Report
	Checks []selftest.Check `json:"checks,omitempty"`
}

// SaveBundle saves what doctor and selftest found, for a bug report, and returns the file's path.
// It never overwrites a file. Without a path it picks a new one.
func SaveBundle(path string, health *Report, checks []selftest.Check) (string, error) {
	var text bytes.Buffer
	if err := termtext.JSON(&text, bundle{Version: bundleVersion, Report: health, Checks: checks}); err != nil {
		return "", err
	}
	file, err := createBundle(path)
	if err != nil {
		return "", fmt.Errorf("%w: give --bundle a new file, in a folder that you may write to", err)
	}
	if err := file.Fill(text.Bytes()); err != nil {
		return "", err
	}
	return file.Name(), nil
}

func createBundle(path string) (*files.Output, error) {
	if path == "" {
		return files.CreateDated("bundle.json")
	}
	return files.Create(path, files.Options{})
}
