package events

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxHeader bounds both a header and what is read to tell a file's format.
const maxHeader = 4 << 20

var errLongHeader = fmt.Errorf("the header is longer than the limit of %d MiB", maxHeader>>20)

var errCutHeader = fmt.Errorf("%w: the file is cut short in its header", errNoEvents)

// source is a file whose format is not yet known.
type source struct {
	head   []byte        // its first maxHeader bytes
	whole  bool          // head is all of it
	stream *bufio.Reader // at its first byte
}

// unfinishedHeader is the error for a header that runs to the end of head.
func (s source) unfinishedHeader() error {
	if s.whole {
		return errCutHeader
	}
	return errLongHeader
}

// skipTo moves the stream on to body, which is the end of head.
func (s source) skipTo(body []byte) error {
	_, err := s.stream.Discard(len(s.head) - len(body))
	return err
}

func detect(src source, opts Options) (*recording, error) {
	if len(src.head) == 0 {
		return nil, errors.New("the file is empty; check that recording or copying it finished")
	}
	open := binaryFormat(src.head)
	if open == nil {
		if err := refuseForeign(src.head); err != nil {
			return nil, err
		}
		return openText(src, opts)
	}
	rec, err := open(src)
	if err == nil && (opts.Columns != "" || opts.TimeUnit != "") {
		rec.warnf("--columns and --time-unit are for text and CSV; they are ignored for this %s file", rec.format)
	}
	return rec, err
}

func binaryFormat(head []byte) func(source) (*recording, error) {
	switch {
	case bytes.HasPrefix(head, []byte("#!AER-DAT4")):
		return openAEDAT4
	case bytes.HasPrefix(head, []byte("#!AER-DAT2")):
		return openAEDAT2
	case isProphesee(head):
		return openProphesee
	}
	return nil
}

const (
	exportAdvice = "export its events as CSV with the columns t,x,y,p"
	unpackAdvice = "unpack it first"
)

// foreignFormats lists what people pass that is not read here.
var foreignFormats = []struct{ magic, what, advice string }{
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

func refuseForeign(head []byte) error {
	for _, f := range foreignFormats {
		if bytes.HasPrefix(head, []byte(f.magic)) {
			return fmt.Errorf("this is %s, which cannot be replayed; %s", f.what, f.advice)
		}
	}
	return nil
}

var errUnknownFormat = errors.New("this is binary data with no known header; " +
	"use Prophesee RAW or DAT with its header, AEDAT 2 or 4, text or CSV; " +
	"if it is UTF-16 text without a byte order mark, save it as UTF-8")

// isBinary reports whether data starts with bytes that text does not hold.
func isBinary(data []byte) bool {
	return slices.ContainsFunc(data[:min(len(data), 256)], isControl)
}

// isControl lets ESC pass, since text captured from a terminal holds it.
func isControl(b byte) bool { return b < ' ' && !strings.ContainsRune("\t\n\r\x1b", rune(b)) }
