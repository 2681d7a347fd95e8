package events

import (
	"fmt"
	"io"
	"os"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// IsStream reports whether path is [Stdin], a FIFO or a device, whose events can be read only once.
func IsStream(path string) bool {
	if path == Stdin {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// input is an opened path.
type input struct {
	io.Reader
	name string   // for messages
	file *os.File // nil if it belongs to the caller
	live bool     // a read can wait for a writer
}

func openInput(path string) (input, error) {
	in := input{name: "standard input"}
	file := os.Stdin
	if path != Stdin {
		var err error
		if file, err = os.Open(path); err != nil {
			return input{}, err
		}
		in = input{name: path, file: file}
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder; name one recording in it", in.name)
	}
	if err != nil {
		in.close()
		return input{}, err
	}
	in.Reader = file
	in.live = !info.Mode().IsRegular()
	if !in.live {
		in.Reader = io.LimitReader(file, info.Size()) // A file that is growing is not followed.
	}
	return in, nil
}

func (in input) close() error {
	if in.file == nil {
		return nil
	}
	return in.file.Close()
}

// blame puts the input's name before an error, if it has one.
func (in input) blame(err error) error {
	if in.name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", in.name, err)
}
