package record

import (
	"bytes"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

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
