package excerpt

import (
	"bytes"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"

	"jetlag/internal/record"
)

// A packer differs from record's in giving the same bytes for the same batch, so that a dump can be printed again.
type packer struct{ encoder *zstd.Encoder }

func newPacker() packer {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(true), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<17),
		zstd.WithEncoderLevel(zstd.SpeedBetterCompression)) // the options are valid
	return packer{encoder}
}

func (p packer) append(packed []byte, b record.Batch) []byte {
	plain, _ := b.MarshalMsg(nil) // no type in a batch can fail
	ordered, _ := appendOrdered(nil, plain)
	return p.encoder.EncodeAll(ordered, packed)
}

// appendOrdered copies one well-formed value with its maps' entries sorted, which Go gives in any order.
func appendOrdered(out, in []byte) (_, rest []byte) {
	switch msgp.NextType(in) {
	case msgp.ArrayType:
		count, rest, _ := msgp.ReadArrayHeaderBytes(in)
		out = msgp.AppendArrayHeader(out, count)
		for range count {
			out, rest = appendOrdered(out, rest)
		}
		return out, rest
	case msgp.MapType:
		count, rest, _ := msgp.ReadMapHeaderBytes(in)
		entries := make([][]byte, count)
		for i := range entries {
			entries[i], rest = appendOrdered(nil, rest)
			entries[i], rest = appendOrdered(entries[i], rest)
		}
		slices.SortStableFunc(entries, bytes.Compare)
		return append(msgp.AppendMapHeader(out, count), slices.Concat(entries...)...), rest
	}
	rest, _ = msgp.Skip(in)
	return append(out, in[:len(in)-len(rest)]...), rest
}
