package console

const (
	escape = 0x1b
	bell   = 0x07
	// longestRow bounds memory where a log has no line ends.
	longestRow = 4096
)

// A terminal makes rows of plain ASCII from what a real one was sent. Since a dump is ASCII, it drops every other
// byte, which also takes care of a byte order mark and of UTF-16, even in a part of the log.
type terminal struct {
	take  func(row string)
	row   []byte
	state escapeState
}

// These are the parts of an escape sequence (ECMA-48).
type escapeState int

const (
	inText escapeState = iota
	afterEscape
	inControl // after ESC [
	inString  // after ESC ], as for a window's title
)

func (t *terminal) Write(data []byte) (int, error) {
	for _, c := range data {
		switch {
		case c == '\n' || c == '\r':
			t.endRow() // which also ends an escape sequence that noise began
		case c == escape:
			t.state = afterEscape
		case c == bell:
			t.state = inText
		case c == '\b':
			t.row = t.row[:max(len(t.row)-1, 0)]
		case c < ' ' && c != '\t' || c > '~': // dropped
		case t.state != inText:
			t.state = t.state.after(c)
		default:
			t.put(c)
		}
	}
	return len(data), nil
}

func (s escapeState) after(c byte) escapeState {
	switch {
	case s == afterEscape && c == '[':
		return inControl
	case s == afterEscape && c == ']':
		return inString
	case s == afterEscape && c < '0', s == inControl && c < '@', s == inString:
		return s
	}
	return inText
}

func (t *terminal) put(c byte) {
	if len(t.row) == longestRow {
		t.take(string(t.row))
		t.row = append(t.row[:0], t.row[longestRow-lineWidth:]...)
	}
	t.row = append(t.row, c)
}

func (t *terminal) endRow() {
	if len(t.row) > 0 {
		t.take(string(t.row))
	}
	t.row = t.row[:0]
	t.state = inText
}
