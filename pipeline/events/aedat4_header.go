package events

import (
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"strconv"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"
)

const aedat4Magic = "#!AER-DAT4.0\r\n"

// The places of fields in a FlatBuffers vtable.
const (
	headerCompressionSlot flatbuffers.VOffsetT = 4
	headerIndexSlot       flatbuffers.VOffsetT = 6
	headerStreamsSlot     flatbuffers.VOffsetT = 8
	packetEventsSlot      flatbuffers.VOffsetT = 4
)

type aedat4Header struct {
	compression int32
	indexAt     int64 // where the packets end; negative if they run to the end of the file
	streams     []eventStream
	types       map[int32]string // of all streams, by id
}

type eventStream struct {
	id   int32
	size string
}

// aedat4MarkEnd is where the header's identifier ends, after its length and the offset of its table.
const aedat4MarkEnd = 12

// isAEDAT4Stream recognizes AEDAT 4 as a socket delivers it, with no first line.
func isAEDAT4Stream(head []byte) bool {
	return len(head) >= aedat4MarkEnd && string(head[8:aedat4MarkEnd]) == "IOHE" && isBinary(head[:8])
}

func openAEDAT4(src source) (*recording, error) {
	data, isFile := bytes.CutPrefix(src.head, []byte(aedat4Magic))
	const start = 4 // after the header's length
	switch {
	case len(src.head) < len(aedat4Magic)+start:
		return nil, src.unfinishedHeader()
	case !isFile && !isAEDAT4Stream(data):
		return nil, fmt.Errorf("the first line, %s, is not that of AEDAT 4.0; copy the file again, in binary mode",
			quote(data[:len(aedat4Magic)]))
	}
	length := binary.LittleEndian.Uint32(data)
	if length > maxHeader {
		return nil, errLongHeader
	}
	end := start + int(length)
	if end > len(data) {
		return nil, src.unfinishedHeader()
	}
	header, err := parseAEDAT4Header(data[start:end])
	if err != nil {
		return nil, fmt.Errorf("the AEDAT 4 header is damaged: %w", err)
	}
	if len(header.streams) == 0 {
		return nil, fmt.Errorf("%w: none of its streams is of type EVTS; record the camera's event output", errNoEvents)
	}
	unpack, err := newUnpacker(header.compression)
	if err != nil {
		return nil, err
	}
	stream := header.streams[0]
	rec := &recording{format: "aedat4", hints: sizeHints{stated: stream.size}}
	rec.decoder = &aedat4{
		in: src.from(data[end:]), unpack: unpack, stream: stream.id, types: header.types, skipped: &rec.skipped,
		at: int64(len(aedat4Magic) + end), indexAt: header.indexAt, hasIndex: isFile,
	}
	if len(header.streams) > 1 {
		rec.warnf("the file holds %d event streams; only the first, number %d, is read", len(header.streams), stream.id)
	}
	return rec, nil
}

func parseAEDAT4Header(data []byte) (aedat4Header, error) {
	header := aedat4Header{types: map[int32]string{}}
	var description []byte
	err := readTable(data, func(table *flatbuffers.Table) {
		header.compression = table.GetInt32Slot(headerCompressionSlot, 0)
		header.indexAt = table.GetInt64Slot(headerIndexSlot, -1)
		if field := table.Offset(headerStreamsSlot); field != 0 {
			description = table.ByteVector(table.Pos + flatbuffers.UOffsetT(field))
		}
	})
	if err != nil {
		return header, err
	}
	var root xmlNode
	if err := xml.Unmarshal(description, &root); err != nil {
		return header, fmt.Errorf("its list of streams is not XML: %s", quote(err.Error()))
	}
	for _, node := range root.child("outInfo").Nodes {
		kind := node.attr("typeIdentifier")
		id, err := strconv.ParseInt(node.Name, 10, 32)
		if err == nil {
			header.types[int32(id)] = kind
		}
		if kind != "EVTS" {
			continue
		}
		if err != nil {
			return header, fmt.Errorf("stream %s has no number", quote(node.Name))
		}
		info := node.child("info")
		size := joinSides(info.attr("sizeX"), info.attr("sizeY"))
		header.streams = append(header.streams, eventStream{id: int32(id), size: size})
	}
	return header, nil
}

var errBadOffset = errors.New("an offset points outside it")

// readTable passes a FlatBuffer's root table to read. The library has no verifier and panics on a
// bad offset, which becomes an error here.
func readTable(data []byte, read func(*flatbuffers.Table)) (err error) {
	defer func() {
		if recover() != nil {
			err = errBadOffset
		}
	}()
	data = data[:len(data):len(data)]
	read(&flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)})
	return nil
}

type xmlNode struct {
	Name  string    `xml:"name,attr"`
	Nodes []xmlNode `xml:"node"`
	Attrs []struct {
		Key   string `xml:"key,attr"`
		Value string `xml:",chardata"`
	} `xml:"attr"`
}

func (n xmlNode) child(name string) xmlNode {
	for _, child := range n.Nodes {
		if child.Name == name {
			return child
		}
	}
	return xmlNode{}
}

func (n xmlNode) attr(key string) string {
	for _, attr := range n.Attrs {
		if attr.Key == key {
			return strings.TrimSpace(attr.Value)
		}
	}
	return ""
}
