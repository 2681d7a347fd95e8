package mcap

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"jetlag/internal/sys/spill"
)

// The format is defined at https://mcap.dev/spec.
const (
	magic = "\x89MCAP0\r\n"

	opHeader        = 0x01
	opFooter        = 0x02
	opSchema        = 0x03
	opChannel       = 0x04
	opMessage       = 0x05
	opChunk         = 0x06
	opMessageIndex  = 0x07
	opChunkIndex    = 0x08
	opStatistics    = 0x0b
	opMetadata      = 0x0c
	opMetadataIndex = 0x0d
	opSummaryOffset = 0x0e
	opDataEnd       = 0x0f

	compression = "zstd"
	chunkSize   = 1 << 20 // before compression
)

// fields are the bytes of a record, to which each method appends one value.
type fields []byte

func (f fields) u16(n uint16) fields { return binary.LittleEndian.AppendUint16(f, n) }
func (f fields) u32(n uint32) fields { return binary.LittleEndian.AppendUint32(f, n) }
func (f fields) u64(n uint64) fields { return binary.LittleEndian.AppendUint64(f, n) }

// sized appends an array or a map, whose entries are encoded already.
func (f fields) sized(data []byte) fields { return append(f.u32(uint32(len(data))), data...) }

func (f fields) text(s string) fields { return f.sized([]byte(strings.ToValidUTF8(s, "\ufffd"))) }

func (f fields) texts(byKey map[string]string) fields {
	var entries fields
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		entries = entries.text(key).text(byKey[key])
	}
	return f.sized(entries)
}

func (f fields) record(op byte, content []byte) fields {
	return append(append(f, op).u64(uint64(len(content))), content...)
}

// A container writes an indexed MCAP file of JSON messages, without seeking.
type container struct {
	out     *bufio.Writer
	offset  uint64
	crc     uint32 // of the present section
	encoder *zstd.Encoder

	chunk     fields
	chunkSpan span
	channels  []*channel // by ID, less one
	scratch   fields

	// These are for the summary.
	schemaRecords, channelRecords, metadataIndexes fields
	chunkIndexes                                   spill.Buffer
	schemas                                        uint16
	metadata, chunks                               uint32
	whole                                          span
}

type channel struct {
	id       uint16
	messages uint64
	index    fields // of those in the present chunk
}

// A span counts messages, and has the times of the first and the last.
type span struct{ messages, first, last uint64 }

func (s *span) add(at uint64) {
	if s.messages == 0 {
		s.first = math.MaxUint64
	}
	s.messages++
	s.first = min(s.first, at)
	s.last = max(s.last, at)
}

func newContainer(out io.Writer) *container {
	c := &container{out: bufio.NewWriter(out)}
	c.encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)) // Only invalid options would make this fail.
	_, _ = c.Write(fields(magic).record(opHeader, fields{}.text("").text("jetlag")))
	return c
}

// Write counts what it writes. After an error, all later calls return it, so most callers need not look.
func (c *container) Write(data []byte) (int, error) {
	c.offset += uint64(len(data))
	c.crc = crc32.Update(c.crc, crc32.IEEETable, data)
	return c.out.Write(data)
}

// put writes a record, and returns it.
func (c *container) put(op byte, content fields) fields {
	record := fields{}.record(op, content)
	_, _ = c.Write(record)
	return record
}

func (c *container) addMetadata(name string, values map[string]string) {
	start := c.offset
	c.put(opMetadata, fields{}.text(name).texts(values))
	c.metadataIndexes = c.metadataIndexes.record(opMetadataIndex, fields{}.u64(start).u64(c.offset-start).text(name))
	c.metadata++
}

func (c *container) addSchema(name string, schema []byte) (id uint16) {
	c.schemas++
	record := c.put(opSchema, fields{}.u16(c.schemas).text(name).text("jsonschema").sized(schema))
	c.schemaRecords = append(c.schemaRecords, record...)
	return c.schemas
}

func (c *container) addChannel(schema uint16, topic string, metadata map[string]string) *channel {
	added := &channel{id: uint16(len(c.channels) + 1)}
	c.channels = append(c.channels, added)
	record := c.put(opChannel, fields{}.u16(added.id).u16(schema).text(topic).text("json").texts(metadata))
	c.channelRecords = append(c.channelRecords, record...)
	return added
}

// addMessage takes a time in nanoseconds since 1970.
func (c *container) addMessage(to *channel, at uint64, data []byte) error {
	to.messages++
	to.index = to.index.u64(at).u64(uint64(len(c.chunk)))
	c.scratch = append(c.scratch[:0].u16(to.id).u32(uint32(to.messages)).u64(at).u64(at), data...)
	c.chunk = c.chunk.record(opMessage, c.scratch)
	c.chunkSpan.add(at)
	c.whole.add(at)
	if len(c.chunk) < chunkSize {
		return nil
	}
	return c.endChunk()
}

func (c *container) endChunk() error {
	if len(c.chunk) == 0 {
		return nil
	}
	packed := c.encoder.EncodeAll(c.chunk, nil)
	plainSize := uint64(len(c.chunk))
	times := slices.Clip(fields{}.u64(c.chunkSpan.first).u64(c.chunkSpan.last))
	head := times.u64(plainSize).u32(crc32.ChecksumIEEE(c.chunk)).text(compression).u64(uint64(len(packed)))
	start := c.offset
	c.put(opChunk, append(head, packed...))
	end := c.offset

	var indexOffsets fields
	for _, ch := range c.channels {
		if len(ch.index) > 0 {
			indexOffsets = indexOffsets.u16(ch.id).u64(c.offset)
			c.put(opMessageIndex, fields{}.u16(ch.id).sized(ch.index))
			ch.index = nil
		}
	}
	index := times.u64(start).u64(end - start).sized(indexOffsets).u64(c.offset - end)
	index = index.text(compression).u64(uint64(len(packed))).u64(plainSize)
	if _, err := c.chunkIndexes.Write(fields{}.record(opChunkIndex, index)); err != nil {
		return err
	}
	c.chunks++
	c.chunk = c.chunk[:0]
	c.chunkSpan = span{}
	return c.out.Flush()
}

// finish writes the summary and the footer.
func (c *container) finish() error {
	if err := c.endChunk(); err != nil {
		return err
	}
	c.put(opDataEnd, fields{}.u32(c.crc))
	c.crc = 0
	summaryStart := c.offset

	var offsets fields
	groupStart := c.offset
	endGroup := func(op byte) {
		if c.offset > groupStart {
			offsets = offsets.record(opSummaryOffset, fields{op}.u64(groupStart).u64(c.offset-groupStart))
		}
		groupStart = c.offset
	}
	_, _ = c.Write(c.schemaRecords)
	endGroup(opSchema)
	_, _ = c.Write(c.channelRecords)
	endGroup(opChannel)
	c.put(opStatistics, c.statistics())
	endGroup(opStatistics)
	_, _ = c.Write(c.metadataIndexes)
	endGroup(opMetadataIndex)
	chunkIndexes, err := c.chunkIndexes.Contents()
	if err != nil {
		return err
	}
	if _, err := io.Copy(c, chunkIndexes); err != nil {
		return err
	}
	endGroup(opChunkIndex)

	// The footer's last field is the checksum of all before it, from the summary's start.
	const footerSize = 20
	_, _ = c.Write(append(offsets, opFooter).u64(footerSize).u64(summaryStart).u64(c.offset))
	_, _ = c.Write(append(fields{}.u32(c.crc), magic...))
	return c.out.Flush()
}

func (c *container) statistics() fields {
	var counts fields
	for _, ch := range c.channels {
		counts = counts.u16(ch.id).u64(ch.messages)
	}
	const attachments = 0
	f := fields{}.u64(c.whole.messages).u16(c.schemas).u32(uint32(len(c.channels)))
	return f.u32(attachments).u32(c.metadata).u32(c.chunks).u64(c.whole.first).u64(c.whole.last).sized(counts)
}
