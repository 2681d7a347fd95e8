package events

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// openRecording reads as much of src as it takes to tell the format and get past the header.
func openRecording(src source, opts Options) (*recording, error) {
	for {
		if err := src.readMore(); err != nil {
			return nil, err
		}
		rec, err := detect(src, opts)
		switch {
		case errors.Is(err, errNeedMore):
			continue
		case err != nil:
			return nil, err
		}
		return rec, checkFormat(opts.Format, rec.format)
	}
}

func detect(src source, opts Options) (*recording, error) {
	switch {
	case len(src.head) == 0:
		return nil, errors.New("it is empty; check that the program that wrote or copied it succeeded")
	case src.canGrow() && startsMagic(src.head):
		return nil, errNeedMore
	}
	rec, err := openBinary(src, opts.Format)
	switch {
	case errors.Is(err, errNotBinary):
		return openText(src, opts)
	case err == nil && (opts.Columns != "" || opts.TimeUnit != ""):
		rec.warnf("--columns and --time-unit are for text and CSV; they are ignored for this %s file", rec.format)
	}
	return rec, err
}

// errNotBinary says that no binary format claims a recording. It never reaches a user.
var errNotBinary = errors.New("no binary format")

func openBinary(src source, format string) (*recording, error) {
	switch {
	case bytes.HasPrefix(src.head, []byte("#!AER-DAT4")) || isAEDAT4Stream(src.head):
		return openAEDAT4(src)
	case bytes.HasPrefix(src.head, []byte("#!AER-DAT2")):
		return openAEDAT2(src)
	}
	bare := slices.Contains(bareFormats, format)
	if err := refuseForeign(src.head, bare); err != nil {
		return nil, err
	}
	switch {
	case bare:
		return openProphesee(src, format)
	case isProphesee(src):
		return openProphesee(src, "")
	}
	return nil, errNotBinary
}

// startsMagic reports whether further bytes could make head the mark of some format.
func startsMagic(head []byte) bool {
	return slices.ContainsFunc(foreignFormats, func(f foreignFormat) bool {
		return len(head) < len(f.magic) && strings.HasPrefix(f.magic, string(head))
	})
}

const (
	exportAdvice = "export its events as CSV with the columns t,x,y,p"
	unpackAdvice = "unpack it first"
)

type foreignFormat struct{ magic, what, advice string }

// foreignFormats lists what people pass that is not read here.
var foreignFormats = []foreignFormat{
	{"#!AER-DAT1", "an AEDAT 1 recording", "save it as AEDAT 2 with jAER"},
	{"#!AER-DAT3", "an AEDAT 3 recording", "convert it to AEDAT 4 with iniVation's DV"},
	{"#!AER-DAT", "an AEDAT file of unknown version", "use AEDAT 2 or 4"},
	{"\x89HDF\r\n", "an HDF5 file", "use the RAW file it was made from, or " + exportAdvice},
	{"#ROSBAG", "a ROS bag", exportAdvice},
	{"\x89MCAP", "an MCAP file (a ROS 2 bag)", exportAdvice},
	{"SQLite format 3\x00", "an SQLite database (perhaps a ROS 2 bag)", exportAdvice},
	{"\x93NUMPY", "a NumPy .npy array", exportAdvice},
	{"MATLAB 5.0 MAT", "a MATLAB file", exportAdvice},
	{"MATLAB 7.3 MAT", "a MATLAB file", exportAdvice},
	{"PAR1", "a Parquet file", exportAdvice},
	{"Event Stream\x02", "an Event Stream (.es) file", exportAdvice},
	{"PK\x03\x04", "a zip archive, an .xlsx workbook or an .npz file", "unpack it, or " + exportAdvice},
	{"\xd0\xcf\x11\xe0", "an .xls workbook", exportAdvice},
	{"\x1f\x8b", "compressed with gzip", unpackAdvice},
	{"\xfd7zXZ\x00", "compressed with xz", unpackAdvice},
	{"BZh", "compressed with bzip2", unpackAdvice},
	{"\x04\x22\x4d\x18", "compressed with LZ4", unpackAdvice},
	{"7z\xbc\xaf", "a 7z archive", unpackAdvice},
	{"\x28\xb5\x2f\xfd", "a jetlag run file or other zstd data",
		"read a run file with `jetlag report`, or unpack a recording first"},
	{"\xff\xfe\x00\x00", "UTF-32 text", "save it as UTF-8"},
	{"\x00\x00\xfe\xff", "UTF-32 text", "save it as UTF-8"},
	{"version https://git-lfs", "a Git LFS pointer", "fetch the recording with `git lfs pull`"},
	{"<!DOCTYPE html", "a web page", "download the raw file instead"},
	{"<!doctype html", "a web page", "download the raw file instead"},
}

// refuseForeign names a format that is not read. If bare words are expected, it ignores the short marks, which a
// camera's words can equal by chance.
func refuseForeign(head []byte, bare bool) error {
	const longMark = 5
	for _, f := range foreignFormats {
		if bytes.HasPrefix(head, []byte(f.magic)) && (!bare || len(f.magic) >= longMark) {
			return fmt.Errorf("this is %s, which cannot be replayed; %s", f.what, f.advice)
		}
	}
	return nil
}

var errUnknownFormat = errors.New("this is binary data with no known header; " +
	"if it is a camera's bare words, give --format evt2, evt21 or evt3, and --size; " +
	"if it is UTF-16 text without a byte order mark, save it as UTF-8")

// isBinary reports whether data starts with bytes that text does not hold.
func isBinary(data []byte) bool {
	return slices.ContainsFunc(data[:min(len(data), 256)], isControl)
}

// isControl lets ESC pass, since text captured from a terminal holds it.
func isControl(b byte) bool { return b < ' ' && !strings.ContainsRune("\t\n\r\x1b", rune(b)) }
