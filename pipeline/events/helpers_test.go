package events

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeFile gives every file the same name, as formats must be told by content.
func writeFile(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "recording")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func readFile(t testing.TB, path string, opts Options, batchSize int) []Event {
	t.Helper()
	r, err := Open(path, opts)
	check(t, err)
	return readAll(t, r, batchSize)
}

func readAll(t testing.TB, r *Reader, batchSize int) []Event {
	t.Helper()
	defer r.Close()
	var all []Event
	batch := make([]Event, batchSize)
	for {
		n, err := r.Read(batch)
		all = append(all, batch[:n]...)
		if errors.Is(err, io.EOF) {
			return all
		}
		check(t, err)
	}
}

func inMemory(data []byte) input {
	content := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	return input{Reader: content, content: content}
}

// decodeBytes does the work of Summarize and Read in memory, for tests that need thousands of files.
func decodeBytes(data []byte, opts Options) ([]Event, Summary, error) {
	summary, err := summarize(inMemory(data), opts)
	r, openErr := newReader(inMemory(data), opts)
	var all []Event
	for openErr == nil && r.fill() {
		all = append(all, r.unread...)
		r.unread = nil
	}
	return all, summary, err
}

func wantEvents(t *testing.T, data []byte, opts Options, want ...Event) Summary {
	t.Helper()
	path := writeFile(t, data)
	summary, err := Summarize(path, opts)
	check(t, err)
	if got := readFile(t, path, opts, 3); !slices.Equal(got, want) {
		t.Fatalf("events (-want +got):\n%s", cmp.Diff(want, got))
	}
	if summary.Events != int64(len(want)) {
		t.Errorf("the summary counts %d events, want %d", summary.Events, len(want))
	}
	return summary
}

func wantError(t *testing.T, data []byte, opts Options, parts ...string) {
	t.Helper()
	_, _, err := decodeBytes(data, opts)
	wantMessage(t, err, parts...)
}

func wantMessage(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

// wantWarning wants no warning at all if part is empty.
func wantWarning(t *testing.T, summary Summary, part string) {
	t.Helper()
	if all := strings.Join(summary.Warnings, "\n"); !strings.Contains(all, part) || part == "" && all != "" {
		t.Errorf("got warnings %q, want %q", summary.Warnings, part)
	}
}
