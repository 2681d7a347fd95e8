package record

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

// The MessagePack code of the other types is generated from their fields. That of [Columns] follows [Table].

// Msgsize returns an upper bound of the encoded size.
func (c *Columns) Msgsize() int {
	const longestKey = 24
	size := msgp.MapHeaderSize + len(c.lowFlags) + len(c.highFlags) + 7*(longestKey+msgp.Int64Size)
	for _, entries := range c.values {
		size += longestKey + msgp.ArrayHeaderSize + len(entries)*msgp.Uint64Size
	}
	return size
}

// MarshalMsg appends the batch as a map.
func (c *Columns) MarshalMsg(b []byte) ([]byte, error) {
	// The map's header comes first and depends on the number of keys, so it is put in afterwards.
	start := len(b)
	var keys uint32
	key := func(name string) []byte {
		keys++
		return msgp.AppendString(b, name)
	}
	b = msgp.AppendInt64(key("first"), c.First)
	b = msgp.AppendBool(key("warmup"), c.Warmup)
	b = msgp.AppendInt64(key("unit_ns"), c.UnitNS)
	if c.Case != 0 {
		b = msgp.AppendInt(key("case"), c.Case)
	}
	if c.Series != 0 {
		b = msgp.AppendInt(key("pipeline"), c.Series)
	}
	b = msgp.AppendBytes(key("labels"), c.lowFlags)
	if len(c.highFlags) > 0 {
		b = msgp.AppendBytes(key("more_labels"), c.highFlags)
	}
	for i, entries := range c.values {
		if entries == nil {
			continue
		}
		b = msgp.AppendArrayHeader(key(Table[i].key), uint32(len(entries)))
		for _, entry := range entries {
			b = msgp.AppendUint64(b, entry)
		}
	}
	return slices.Insert(b, start, msgp.AppendMapHeader(nil, keys)...), nil
}

// UnmarshalMsg reads a map into the batch, passes over the keys that it does not know, and returns what follows.
func (c *Columns) UnmarshalMsg(b []byte) ([]byte, error) {
	keys, b, err := msgp.ReadMapHeaderBytes(b)
	for ; keys > 0 && err == nil; keys-- {
		var key []byte
		if key, b, err = msgp.ReadMapKeyZC(b); err == nil {
			b, err = c.readValue(msgp.UnsafeString(key), b)
		}
	}
	return b, err
}

func (c *Columns) readValue(key string, b []byte) (rest []byte, err error) {
	switch key {
	case "first":
		c.First, rest, err = msgp.ReadInt64Bytes(b)
	case "warmup":
		c.Warmup, rest, err = msgp.ReadBoolBytes(b)
	case "unit_ns":
		c.UnitNS, rest, err = msgp.ReadInt64Bytes(b)
	case "case":
		c.Case, rest, err = msgp.ReadIntBytes(b)
	case "pipeline":
		c.Series, rest, err = msgp.ReadIntBytes(b)
	case "labels":
		c.lowFlags, rest, err = readFlags(b, c.lowFlags)
	case "more_labels":
		c.highFlags, rest, err = readFlags(b, c.highFlags)
	default:
		place := placeOf(key)
		if place < 0 {
			return skipCheaply(b)
		}
		c.values[place], rest, err = readEntries(b, c.values[place])
	}
	return rest, err
}

// readFlags checks the length itself, since the library's reader of bytes overflows on a 32-bit machine.
func readFlags(b, old []byte) (flags, rest []byte, err error) {
	length, rest, err := msgp.ReadBytesHeader(b)
	if err != nil {
		return nil, nil, err
	}
	if length > mostEntries || int(length) > len(rest) {
		return nil, nil, msgp.ErrLimitExceeded
	}
	return append(old[:0], rest[:length]...), rest[length:], nil
}

// readEntries reuses the memory of the old entries.
func readEntries(b []byte, old []uint64) (entries []uint64, rest []byte, err error) {
	length, rest, err := msgp.ReadArrayHeaderBytes(b)
	if err != nil {
		return nil, nil, err
	}
	if length > mostEntries {
		return nil, nil, msgp.ErrLimitExceeded
	}
	entries = slices.Grow(old[:0], int(length))[:length]
	// Nearly all entries take one to three bytes, and the library is slow to read them.
	const firstOfUint8, firstOfUint16 = 0xcc, 0xcd
	at := 0
	for i := range entries {
		if len(rest)-at >= 3 {
			switch next := rest[at : at+3]; {
			case next[0] <= math.MaxInt8:
				entries[i] = uint64(next[0])
				at++
				continue
			case next[0] == firstOfUint8:
				entries[i] = uint64(next[1])
				at += 2
				continue
			case next[0] == firstOfUint16:
				entries[i] = uint64(binary.BigEndian.Uint16(next[1:]))
				at += 3
				continue
			}
		}
		if entries[i], rest, err = msgp.ReadUint64Bytes(rest[at:]); err != nil {
			return nil, nil, err
		}
		at = 0
	}
	return entries, rest[at:], nil
}
