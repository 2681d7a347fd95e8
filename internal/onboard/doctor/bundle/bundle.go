// Package bundle saves what doctor and selftest found, for a bug report. docs/doctor.md describes the file.
package bundle

import (
	"errors"
	"fmt"
	"os"

	"jetlag/internal/onboard/doctor"
	"jetlag/internal/onboard/selftest"
	"jetlag/internal/sys/files"
	"jetlag/internal/sys/termtext"
)

// version is that of the file. Keys are added without changing it.
const version = 1

// Save never overwrites a file. Without a path it picks a new one, which it returns.
func Save(path string, health *doctor.Report, checks []selftest.Check) (string, error) {
	file, err := create(path)
	if err != nil {
		return "", fmt.Errorf("%w: give --bundle a new file, in a folder that you may write to", err)
	}
	err = termtext.JSON(file, struct {
		Version int `json:"bundle"`
		*doctor.Report
		Checks []selftest.Check `json:"checks,omitempty"`
	}{version, health, checks})
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

func create(path string) (*os.File, error) {
	if path == "" {
		return files.CreateDated("bundle", ".json")
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}
