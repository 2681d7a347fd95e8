package events

import (
	"bytes"
	_ "embed"
	"fmt"
	"strings"
)

// Converter is a Python program that writes the events of an HDF5 file or a ROS bag to its standard output, in a
// form that this package reads. `jetlag events --converter` prints it.
//
//go:embed converter.py
var Converter string

const (
	exportAdvice = "export its events as CSV with the columns t,x,y,p"

	// fileWord stands for the file's path in a command.
	fileWord       = "FILE"
	convertCommand = "jetlag events --converter | python3 - " + fileWord
)

// foreignError refuses a format that is not read here.
type foreignError struct {
	what, advice string
	command      string // writes what can be read to its standard output, if there is such a command
}

func (e foreignError) Error() string {
	message := fmt.Sprintf("this is %s, which cannot be replayed as it is; %s", e.what, e.advice)
	if e.command != "" {
		message += ": " + e.command + " | jetlag events -"
	}
	return message
}

func bag(what string) foreignError {
	return foreignError{what, "install Python's rosbags, and pipe it in", convertCommand}
}

func archive(what, command string) foreignError {
	return foreignError{what, "pipe it in", command + " " + fileWord}
}

func other(what, advice string) foreignError { return foreignError{what: what, advice: advice} }

// foreignFormat is known by some bytes at its start, or so many after it.
type foreignFormat struct {
	at      int
	magic   string
	refusal foreignError
}

// foreignFormats lists what people pass that is not read here.
var foreignFormats = []foreignFormat{
	{0, "#!AER-DAT1", other("an AEDAT 1 recording", "save it as AEDAT 2 with jAER")},
	{0, "#!AER-DAT3", other("an AEDAT 3 recording", "convert it to AEDAT 4 with iniVation's DV")},
	{0, "#!AER-DAT", other("an AEDAT file of unknown version", "use AEDAT 2 or 4")},
	{0, "\x89HDF\r\n", foreignError{"an HDF5 file", "install Python's h5py, and pipe it in", convertCommand}},
	{0, "#ROSBAG", bag("a ROS bag")},
	{0, "\x89MCAP", bag("an MCAP file (a ROS 2 bag)")},
	{0, "SQLite format 3\x00", bag("an SQLite database (perhaps a ROS 2 bag)")},
	{0, "MATLAB 5.0 MAT", other("a MATLAB file", exportAdvice)},
	{0, "MATLAB 7.3 MAT", other("a MATLAB file", exportAdvice)},
	{0, "PAR1", other("a Parquet file", exportAdvice)},
	{0, "Event Stream\x02", other("an Event Stream (.es) file", exportAdvice)},
	{0, "\xd0\xcf\x11\xe0", other("an .xls workbook", exportAdvice)},
	{0, "\xfd7zXZ\x00", archive("compressed with xz", "xz -dc")},
	{0, "BZh", archive("compressed with bzip2", "bzip2 -dc")},
	{0, "\x04\x22\x4d\x18", archive("compressed with LZ4", "lz4 -dc")},
	{0, "7z\xbc\xaf", other("a 7z archive", "unpack it first")},
	{257, "ustar\x0000", other("a tar archive", "unpack it first")},
	{257, "ustar  \x00", other("a tar archive", "unpack it first")},
	{1, "\xa6jetlag", other("a jetlag run file", "read it with `jetlag report`")},
	{0, "\xff\xfe\x00\x00", other("UTF-32 text", "save it as UTF-8")},
	{0, "\x00\x00\xfe\xff", other("UTF-32 text", "save it as UTF-8")},
	{0, "version https://git-lfs", other("a Git LFS pointer", "fetch the recording with `git lfs pull`")},
	{0, "<!DOCTYPE html", other("a web page", "download the raw file instead")},
	{0, "<!doctype html", other("a web page", "download the raw file instead")},
}

// refuseForeign names a format that is not read. If bare words are expected, it ignores the short marks, which a
// camera's words can equal by chance.
func refuseForeign(src source, bare bool) error {
	const longMark = 5
	for _, f := range foreignFormats {
		matches := len(src.head) > f.at && bytes.HasPrefix(src.head[f.at:], []byte(f.magic))
		switch {
		case !matches || bare && len(f.magic) < longMark:
		case src.unpacked && f.refusal.command != "":
			return other(f.refusal.what+" in compressed form", "unpack it first")
		default:
			return f.refusal
		}
	}
	return nil
}

// startsMagic reports whether further bytes could make head the mark of some format.
func startsMagic(head []byte) bool {
	marks := []string{npyMagic, zipMagic}
	for _, c := range compressions {
		marks = append(marks, c.magic)
	}
	for _, f := range foreignFormats {
		if f.at == 0 {
			marks = append(marks, f.magic)
		}
	}
	for _, mark := range marks {
		if len(head) < len(mark) && strings.HasPrefix(mark, string(head)) {
			return true
		}
	}
	return false
}
