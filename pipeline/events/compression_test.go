package events

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w := must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	must(w.Write(data))
	must(0, w.Close())
	return packed.Bytes()
}

var packers = map[string]func([]byte) []byte{
	"gzip": gzipped,
	"zstd": func(data []byte) []byte { return compress(3, data) },
}

func TestEveryFormatSurvivesCompression(t *testing.T) {
	rng := rand.New(rand.NewPCG(14, 14))
	for _, f := range formats {
		want := randomEvents(rng, 500, 1e6, 100, f.jitter)
		plain := f.encode(want)
		split := rng.IntN(len(plain))
		for name, pack := range packers {
			data := append(pack(plain[:split]), pack(plain[split:])...)
			s := wantEvents(t, data, Options{}, want...)
			wantWarning(t, s, "")
			if s.Compression != name || s.SHA256 != fmt.Sprintf("%x", sha256.Sum256(data)) {
				t.Errorf("%s in %s: got %+v", f.name, name, s)
			}
		}
	}
}

func TestCutOrDamagedCompressionIsSeen(t *testing.T) {
	want := randomEvents(rand.New(rand.NewPCG(15, 15)), 100_000, 1e6, 20, false)
	for name, pack := range packers {
		data := pack(encodeEVT2(want))
		for _, length := range []int{len(data) * 3 / 4, len(data) - 1} {
			got, summary, err := decodeBytes(data[:length], Options{})
			check(t, err)
			wantWarning(t, summary, name+" data does not end")
			if len(got) < len(want)/2 || !slices.Equal(got, want[:len(got)]) {
				t.Errorf("%s: got %d events, want the first half or more", name, len(got))
			}
		}
		data[len(data)-1] ^= 1
		wantError(t, data, Options{}, name, "damaged")

		// A live reader meets the checksum only after the events.
		r := must(NewReader(bytes.NewReader(data), Options{}))
		var err error
		for batch := make([]Event, 1000); err == nil; {
			_, err = r.Read(batch)
		}
		wantMessage(t, err, name, "damaged")
	}
}

func TestCompressedStreamGivesWhatWasFlushed(t *testing.T) {
	type flusher interface {
		io.Writer
		Flush() error
	}
	want := randomEvents(rand.New(rand.NewPCG(16, 16)), 300, 1e6, 20, false)
	var packed bytes.Buffer
	for _, w := range []flusher{gzip.NewWriter(&packed), must(zstd.NewWriter(&packed, zstd.WithWindowSize(1<<16)))} {
		packed.Reset()
		must(w.Write(encodeEVT3(want)))
		check(t, w.Flush())
		wantWithoutWaiting(t, packed.Bytes(), Options{}, want...)
	}
}
