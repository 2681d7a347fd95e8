package doctor

import (
	"errors"
	"fmt"
	"os"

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
	file, err := createBundle(path)
	if err != nil {
		return "", fmt.Errorf("%w: give --bundle a new file, in a folder that you may write to", err)
	}
	err = termtext.JSON(file, bundle{Version: bundleVersion, Report: health, Checks: checks})
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

func createBundle(path string) (*os.File, error) {
	if path == "" {
		return files.CreateDated("bundle", ".json")
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}
