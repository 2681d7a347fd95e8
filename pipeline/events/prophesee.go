package events

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// propheseeHeader holds the "% key value" lines that start RAW and DAT files, in lower case.
type propheseeHeader map[string]string

// parsePropheseeHeader returns the header and what follows it.
func parsePropheseeHeader(data []byte) (propheseeHeader, []byte) {
	header := propheseeHeader{}
	for {
		line, rest, complete := bytes.Cut(data, []byte("\n"))
		if !complete || !isPropheseeLine(line, rest) {
			return header, data
		}
		data = rest
		key, value, _ := strings.Cut(strings.ToLower(strings.TrimSpace(string(line[1:]))), " ")
		if key == "end" && value == "" {
			return header, data
		}
		header[key] = strings.TrimSpace(value)
	}
}

// isPropheseeLine tells a header line from data that happens to start with "% ", which matters
// because older headers have no end mark.
func isPropheseeLine(line, rest []byte) bool {
	const wordSize = 4
	if len(line) < wordSize {
		return bytes.HasPrefix(line, []byte("%")) && bytes.HasPrefix(rest, []byte("% "))
	}
	return bytes.HasPrefix(line, []byte("% ")) && isASCII(line[:wordSize]) && !slices.ContainsFunc(line, isControl)
}

func isASCII(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b >= utf8.RuneSelf })
}

// isProphesee tells RAW and DAT from text files, whose comments can also start with "% ".
func isProphesee(src source) bool {
	const enough = 256
	header, body := parsePropheseeHeader(src.head)
	if len(header) == 0 {
		return false
	}
	if isBinary(body) {
		return true
	}
	// An export to CSV may keep the header of its RAW file. The words of a RAW file cannot pass
	// for ASCII for long, since every TIME_HIGH has its top bit set.
	body = body[:min(len(body), enough)]
	mayBeRows := isASCII(body) && (bytes.ContainsAny(body, "\r\n") || src.canGrow() && len(body) < enough)
	return strings.HasPrefix(header.encoding(), "evt") && !mayBeRows
}

// startsPropheseeLine reports whether further bytes could make data a line of the header.
func startsPropheseeLine(data []byte) bool {
	const shortest = len("% a\n% ")
	if len(data) < shortest {
		return len(data) == 0 || data[0] == '%'
	}
	return !bytes.Contains(data, []byte("\n")) && isPropheseeLine(data, nil)
}

// encoding returns a name such as "evt3", or "" if neither the header nor its camera model gives one.
func (h propheseeHeader) encoding() string {
	if !h.isByProphesee() {
		return h.statedEncoding()
	}
	return cmp.Or(h.statedEncoding(), propheseeModels[h.systemID()].encoding)
}

func (h propheseeHeader) statedEncoding() string {
	name, _, _ := strings.Cut(h["format"], ";")
	if name == "" && h["evt"] != "" {
		name = "evt" + h["evt"]
	}
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimSpace(name), ".0"), ".", "")
}

// timeOffset returns what Faery took from each time before it stored it.
func (h propheseeHeader) timeOffset() (int64, error) {
	if h["t0"] == "" {
		return 0, nil
	}
	offset, ok := parseInteger([]byte(h["t0"]))
	if !ok {
		return 0, fmt.Errorf("the header is damaged: its time offset %s is no number of microseconds", quote(h["t0"]))
	}
	return offset, nil
}

// option returns a setting from the format line, or else from a line of its own.
func (h propheseeHeader) option(name string) string {
	for option := range strings.SplitSeq(h["format"], ";") {
		if value, ok := strings.CutPrefix(strings.TrimSpace(option), name+"="); ok {
			return value
		}
	}
	return h[name]
}

// systemID returns the number of the camera's model, or 0.
func (h propheseeHeader) systemID() int {
	id, _ := strconv.Atoi(h["system_id"])
	return id
}

func (h propheseeHeader) isByProphesee() bool {
	return cmp.Or(h["camera_integrator_name"], h["integrator_name"], "prophesee") == "prophesee"
}

func (h propheseeHeader) sizeHints() sizeHints {
	return sizeHints{
		stated: cmp.Or(joinSides(h.option("width"), h.option("height")), h["geometry"]),
		camera: propheseeModels[h.systemID()].size,
	}
}

// swapsHalves reports whether EVT2.1 words have their mask last. Where the header is silent, the
// vendor's reader assumes so for its own cameras from before model 55.
func (h propheseeHeader) swapsHalves() bool {
	if order := h.option("endianness"); order != "" {
		return order == "legacy"
	}
	return h.isByProphesee() && h.systemID() > 0 && h.systemID() < 55
}

// openProphesee takes the encoding from given, or else from the header. With given, there need be no header.
func openProphesee(src source, given string) (*recording, error) {
	header, body := parsePropheseeHeader(src.head)
	switch {
	case src.isFull() && len(body) < chunkBytes:
		return nil, errLongHeader
	case src.canGrow() && (startsPropheseeLine(body) || len(body) < datPrefixSize):
		return nil, errNeedMore
	}
	rec := &recording{format: header.encoding(), hints: header.sizeHints()}
	var err error
	if rec.offset, err = header.timeOffset(); err != nil {
		return nil, err
	}
	hasDATPrefix := len(header) > 0 && isDAT(header, body, given)
	if given != "" {
		rec.format = strings.TrimSuffix(given, "-legacy")
		if stated := header.statedEncoding(); stated != "" && stated != rec.format && !hasDATPrefix {
			rec.warnf("--format %s overrides the encoding %s that the header gives", given, quote(stated))
		}
	}
	words := &wordStream{}
	switch {
	case hasDATPrefix:
		dat, err := newDAT(header, body)
		if err != nil {
			return nil, err
		}
		rec.format = "dat"
		body = body[datPrefixSize:]
		words.wordSize = datRecordSize
		words.decode = dat.decode
	case given == "dat":
		words.wordSize = datRecordSize
		words.decode = newDAT2().decode
	case rec.format == "evt2":
		words.wordSize = 4
		words.decode = newEVT2(&rec.skipped).decode
	case rec.format == "evt21":
		words.wordSize = 8
		words.decode = newEVT21(&rec.skipped, given == legacyEVT21 || header.swapsHalves()).decode
	case rec.format == "evt3":
		words.wordSize = 2
		words.decode = newEVT3(&rec.skipped).decode
	case len(body) < datPrefixSize:
		return nil, errCutHeader
	case rec.format == "":
		return nil, errors.New("the Prophesee header names no encoding; " +
			"give --format evt2, evt21 or evt3, whichever the camera used")
	default:
		return nil, fmt.Errorf("the Prophesee encoding %s is not supported; "+
			"record in EVT2, EVT2.1 or EVT3, or convert to DAT or CSV", quote(rec.format))
	}
	words.in = src.from(body)
	rec.decoder = words
	return rec, nil
}
