// Package events reads event-camera recordings: Prophesee RAW (EVT2, EVT2.1, EVT3) and DAT,
// iniVation AEDAT 2 and 4, NumPy arrays, text and CSV, plain or compressed with gzip or zstd. It
// tells them apart by content, never by file name.
//
// [Summarize] reads a whole recording, checks it and settles the sensor's size. [Open] streams its
// events, and [NewReader] those of a live camera on any io.Reader. Memory does not grow with a
// recording's length.
package events

// Event is one change of brightness at one pixel.
type Event struct {
	// T is in microseconds on the recording's own clock: not shifted to zero, and counting on
	// where the format's counter wraps. It may be earlier than that of the event before.
	T int64
	// X and Y are as stored, never mirrored.
	X, Y uint16
	// On is set if the pixel got brighter.
	On bool
}

// maxTime bounds times in both directions, so that their differences cannot overflow.
const maxTime = 1e18

// Options settles what a file leaves open, and overrides what it states.
// A zero field is detected. Errors name each field by its command-line flag.
type Options struct {
	// Format is the encoding of words that come with no header (--format): "evt2", "evt21",
	// "evt21-legacy", "evt3" or "dat". For AEDAT 2 it can be the layout of the addresses: "dvs128",
	// "dvs640" or "davis". Any other value of [Summary].Format is only checked.
	Format string
	// Size is the sensor's size (--size).
	Size Size
	// Columns names the columns of text or an array in order, such as "x,y,p,t" (--columns).
	// Any other name, such as "_", skips a column.
	Columns string
	// TimeUnit is the unit of the times in text or an array: "s", "ms", "us" or "ns" (--time-unit).
	TimeUnit string
}
