package natslink

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"jetlag/internal/record"
)

// Stream is the JetStream stream that holds every board's batches.
const Stream = "JETLAG_BATCHES"

// A batch's subject ends in its lane. A hub reads each lane apart, so that no backlog of detail delays a summary.
const (
	LaneSummary = "summary"
	LaneDetail  = "detail"
)

// PartSize is how many batches of a run share a subject. The server's memory grows with the subjects,
// and that of a reader who puts a run in order grows with this.
const PartSize = 4096

const longestName = 100

// CheckName reports a name that no board can have.
func CheckName(board string) error {
	if board == "" || len(board) > longestName || !utf8.ValidString(board) {
		return fmt.Errorf("a board cannot be called %.30q: give a name of 1 to %d bytes of UTF-8", board, longestName)
	}
	return nil
}

// Token spells a name as one token of a subject, which is also safe as the name of a file.
func Token(name string) string {
	var token strings.Builder
	for i, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-' && i > 0 {
			token.WriteByte(c)
		} else {
			fmt.Fprintf(&token, "=%02X", c)
		}
	}
	return token.String()
}

// Name undoes [Token]. It takes no other spelling, so that one board has one token.
func Name(token string) (name string, ok bool) {
	name, err := url.PathUnescape(strings.ReplaceAll(token, "=", "%"))
	return name, err == nil && CheckName(name) == nil && Token(name) == token
}

// Batches returns the subject of batches. Each argument is a token, or "*".
func Batches(board, run, part, lane string) string {
	return "jetlag.batch." + board + "." + run + "." + part + "." + lane
}

// Acks returns a subject at which the broker acknowledges a board's batches.
func Acks(board, rest string) string { return "jetlag.ack." + board + "." + rest }

// Requests returns the subject at which a board takes requests.
func Requests(board string) string { return "jetlag.ask." + board }

// Answers returns a subject at which a board answers.
func Answers(board, rest string) string { return "jetlag.answer." + board + "." + rest }

// GetMessage returns the subject at which a stream's leader gives one message.
// It is all that a reader needs of JetStream's API.
func GetMessage(stream string) string { return "$JS.API.STREAM.MSG.GET." + stream }

// Readings returns a subject at which the broker replies to a reader.
func Readings(rest string) string { return "jetlag.read." + rest }

// Address is what a batch's subject says of it.
type Address struct {
	Board, Run string
	Part       uint64
}

// Subject returns where a board publishes a batch.
func Subject(board string, p record.Packed) string {
	lane := LaneDetail
	if p.Class == record.ClassSummary {
		lane = LaneSummary
	}
	return Batches(Token(board), p.Run, strconv.FormatUint(p.Seq/PartSize, 10), lane)
}

// ParseSubject undoes [Subject]. The lane is the sender's choice, and says nothing.
func ParseSubject(subject string) (Address, bool) {
	tokens := strings.Split(subject, ".")
	if len(tokens) != 6 {
		return Address{}, false
	}
	board, named := Name(tokens[2])
	part, _ := strconv.ParseUint(tokens[4], 10, 64)
	spelt := Batches(tokens[2], tokens[3], strconv.FormatUint(part, 10), tokens[5])
	at := Address{Board: board, Run: tokens[3], Part: part}
	return at, named && record.IsRunID(at.Run) && spelt == subject
}

// Open checks a message of the stream. Only its subject says whose it is, since the server checks nothing else.
func Open(unpacker *record.Unpacker, subject string, data []byte) (board string, b *record.Batch, err error) {
	at, ok := ParseSubject(subject)
	if !ok {
		return "", nil, fmt.Errorf("%w: the subject names no board, run and part", record.ErrBadBatch)
	}
	if len(data) > record.MaxBatchSize {
		return "", nil, fmt.Errorf("%w: it is over 1 MiB", record.ErrBadBatch)
	}
	if b, err = unpacker.Unpack(data); err != nil {
		return "", nil, err
	}
	if b.Run != at.Run || b.Seq/PartSize != at.Part {
		return "", nil, fmt.Errorf("%w: it is of another run or part than its subject", record.ErrBadBatch)
	}
	return at.Board, b, nil
}
