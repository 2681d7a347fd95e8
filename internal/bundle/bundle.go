// Package bundle saves what doctor and selftest found, for a bug report. docs/doctor.md describes the file.
package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"jetlag/internal/doctor"
	"jetlag/internal/report"
	"jetlag/internal/selftest"
)

// version is that of the file. Keys are added without changing it.
const version = 1

// Save never overwrites a file. Without a path it picks a new one, which it returns.
func Save(path string, health *doctor.Report, checks []selftest.Check) (string, error) {
	stem := time.Now().Format("bundle-20060102-150405")
	for n, suffix := 2, ""; ; n, suffix = n+1, fmt.Sprint("-", n) {
		file, err := os.OpenFile(cmp.Or(path, stem+suffix+".json"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) && path == "" {
			continue
		} else if err != nil {
			return "", fmt.Errorf("%w: give --bundle a new file, in a folder that you may write to", err)
		}
		err = report.JSON(file, struct {
			Version int `json:"bundle"`
			*doctor.Report
			Checks []selftest.Check `json:"checks,omitempty"`
		}{version, health, checks})
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			return "", errors.Join(err, os.Remove(file.Name()))
		}
		return file.Name(), nil
	}
}
