package events

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"jetlag/internal/sys/termtext"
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
	// content is all of a regular file, for the formats that cannot be read in one pass.
	content *io.SectionReader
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
		err = in.refuseFolder()
	}
	if err != nil {
		in.close()
		return input{}, err
	}
	in.Reader = file
	in.live = !info.Mode().IsRegular()
	if !in.live {
		// Standard input may have been read in part. A file that is growing is not followed.
		start, _ := file.Seek(0, io.SeekCurrent)
		in.content = io.NewSectionReader(file, start, info.Size()-start)
		in.Reader = in.content
	}
	return in, nil
}

func (in input) refuseFolder() error {
	if _, err := os.Stat(filepath.Join(in.name, "metadata.yaml")); err == nil {
		return in.blame(bag("the folder of a ROS 2 bag"))
	}
	return fmt.Errorf("%s is a folder; name one recording in it", in.name)
}

func (in input) close() error {
	if in.file == nil {
		return nil
	}
	return in.file.Close()
}

// blame puts the input's name before an error, if it has one, and into the command that the error gives.
func (in input) blame(err error) error {
	if foreign, ok := errors.AsType[foreignError](err); ok && in.file != nil && !in.live {
		foreign.command = strings.Replace(foreign.command, fileWord, termtext.SingleQuoted(in.name), 1)
		err = foreign
	}
	if in.name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", in.name, err)
}
