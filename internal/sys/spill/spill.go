// Package spill keeps any number of bytes for later, in little memory.
package spill

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

const mostHeld = 32 << 10

// A Buffer moves what it cannot hold to a temporary file with no name. The zero value is ready.
type Buffer struct {
	held []byte
	file *os.File
	size int64
	err  error // the first
}

// Write appends. After an error, all later calls return it, as does [Buffer.Contents].
func (b *Buffer) Write(data []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	b.held = append(b.held, data...)
	b.size += int64(len(data))
	if len(b.held) > mostHeld {
		b.flush()
	}
	return len(data), b.err
}

func (b *Buffer) flush() {
	var err error
	if b.file == nil {
		b.file, err = createUnnamed()
	}
	if err == nil {
		_, err = b.file.Write(b.held)
	}
	if err != nil {
		b.err = fmt.Errorf("%w: set TMPDIR to a folder with room", err)
	}
	b.held = b.held[:0]
}

func createUnnamed() (*os.File, error) {
	file, err := os.CreateTemp("", "jetlag")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Contents returns all that has been written. It is valid until the next write.
func (b *Buffer) Contents() (*io.SectionReader, error) {
	if b.file == nil {
		return io.NewSectionReader(bytes.NewReader(b.held), 0, b.size), b.err
	}
	b.flush()
	return io.NewSectionReader(b.file, 0, b.size), b.err
}

// Close frees the file.
func (b *Buffer) Close() {
	if b.file != nil {
		_ = b.file.Close() // nothing in it is needed any more
	}
}
