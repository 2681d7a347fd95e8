package events

import (
	"bytes"
	"errors"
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
	if c, ok := findCompression(src.head); ok {
		return openCompressed(c, src, opts)
	}
	switch {
	case bytes.HasPrefix(src.head, []byte(npyMagic)):
		return openNPY(src, opts)
	case bytes.HasPrefix(src.head, []byte(zipMagic)) && !slices.Contains(bareFormats, opts.Format):
		return openNPZ(src, opts)
	}
	rec, err := openBinary(src, opts.Format)
	switch {
	case errors.Is(err, errNotBinary):
		return openText(src, opts)
	case err == nil && (opts.Columns != "" || opts.TimeUnit != ""):
		rec.warnf("--columns and --time-unit are for text and arrays; they are ignored for this %s file", rec.format)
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
		return openAEDAT2(src, format)
	}
	bare := slices.Contains(bareFormats, format)
	if err := refuseForeign(src, bare); err != nil {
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

var errUnknownFormat = errors.New("this is binary data with no known header; " +
	"if it is a camera's bare words, give --format evt2, evt21 or evt3, and --size; " +
	"if it is UTF-16 text without a byte order mark, save it as UTF-8")

// isBinary reports whether data starts with bytes that text does not hold.
func isBinary(data []byte) bool {
	return slices.ContainsFunc(data[:min(len(data), 256)], isControl)
}

// isControl lets ESC pass, since text captured from a terminal holds it.
func isControl(b byte) bool { return b < ' ' && !strings.ContainsRune("\t\n\r\x1b", rune(b)) }
