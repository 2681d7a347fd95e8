package termtext

import (
	"fmt"
	"io"
	"os"
)

// A Printer is where a command's results and messages go.
type Printer struct {
	Out, Err io.Writer
	JSON     bool // results are wanted as JSON
}

// Standard returns a printer of text on standard output and standard error.
func Standard() Printer { return Printer{Out: os.Stdout, Err: os.Stderr} }

// Result writes the value as JSON if that is wanted, and else has text write it.
func (p Printer) Result(value any, text func(io.Writer) error) error {
	if p.JSON {
		return JSON(p.Out, value)
	}
	return text(p.Out)
}

// Say writes a line that is no part of the result.
func (p Printer) Say(line string) { fmt.Fprintln(p.Err, Message(line)) }

// Warn writes a line for each message.
func (p Printer) Warn(messages ...string) {
	for _, message := range messages {
		p.Say("warning: " + message)
	}
}
