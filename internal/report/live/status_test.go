package live_test

import (
	"io"
	"strings"
	"testing"

	"jetlag/internal/analysis"
	"jetlag/internal/report/live"
	"jetlag/internal/sys/termtext"
)

func TestWithoutATerminalOnlyWholeLinesAreWritten(t *testing.T) {
	var out, messages strings.Builder
	status := live.NewStatus(termtext.Printer{Out: &out, Err: &messages})
	if status.Progress(new(analysis.Analyzer), false) != nil || status.Reception() != nil {
		t.Error("there is a live view")
	}
	status.Show("half done")
	status.Mention("link \x1b is up")
	status.Warn("it is hot")
	status.Result("sent r")
	status.Close()
	if got, want := messages.String(), "jetlag: link \\x1b is up\nwarning: it is hot\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := out.String(); got != "sent r\n" {
		t.Errorf("got %q", got)
	}
}

func TestNewsDoesNotWaitForOutputThatIsBlocked(t *testing.T) {
	reader, writer := io.Pipe()
	status := live.NewStatus(termtext.Printer{Err: writer})
	for range 1000 {
		status.Mention("news")
	}
	status.Warn("the last")
	go func() {
		status.Close()
		writer.Close()
	}()
	text, _ := io.ReadAll(reader)
	if strings.Count(string(text), "news") > 20 || !strings.HasSuffix(string(text), "warning: the last\n") {
		t.Errorf("got %q", text)
	}
}
