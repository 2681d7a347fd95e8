package record

import (
	"io"

	"github.com/klauspost/compress/zstd"
)

// maxBatchSize bounds a batch, both packed and unpacked.
const maxBatchSize = 1 << 20

//msgp:ignore Writer Reader

// Writer writes batches, each as one checksummed zstd frame in one write.
type Writer struct {
	out           io.Writer
	encoder       *zstd.Encoder
	plain, packed []byte
}

// NewWriter returns a writer to out.
func NewWriter(out io.Writer) (*Writer, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderCRC(true), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(1<<16), zstd.WithLowerEncoderMem(true))
	return &Writer{out: out, encoder: encoder}, err
}

// Write appends a batch.
func (w *Writer) Write(b *Batch) (err error) {
	if w.plain, err = b.MarshalMsg(w.plain[:0]); err != nil {
		return err
	}
	w.packed = w.encoder.EncodeAll(w.plain, w.packed[:0])
	_, err = w.out.Write(w.packed)
	return err
}
