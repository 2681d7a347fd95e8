package record

import "time"

//msgp:ignore Column quantity need

// A Column is an entry of [Table]: it says where one number of a frame is, and how it is stored.
type Column struct {
	key string
	// Heading names it in the CSV.
	Heading string

	field    func(*Frame) *int64
	quantity quantity
	follows  string // the key of the span at whose end this one begins
	need     need
	stored   func(*Frame) bool
	shown    func(*Frame) bool
}

// quantity is what a column's numbers are.
type quantity int

const (
	counts   quantity = iota
	spans             // in the batch's unit
	instants          // in the batch's unit, each since the one before, and the first since the origin
)

// need says which frames of a batch have an entry in a column.
type need int

const (
	eachFrame       need = iota
	eachFrameOrNone      // the column may be absent, as it is from files that are older than it
	eachStamp
	eachStampOrNone
)

func (n need) perStamp() bool { return n == eachStamp || n == eachStampOrNone }
func (n need) optional() bool { return n == eachFrameOrNone || n == eachStampOrNone }

func count(key string, field func(*Frame) *int64) Column {
	return Column{key: key, Heading: key, field: field, stored: always, shown: always}
}

func span(key string, field func(*Frame) *time.Duration) Column {
	c := count(key, func(f *Frame) *int64 { return (*int64)(field(f)) })
	c.Heading += "_us"
	c.quantity = spans
	return c
}

func instant(key string, field func(*Frame) *time.Duration) Column {
	c := span(key, field)
	c.quantity = instants
	return c
}

// headed gives the column another heading than its key.
func (c Column) headed(heading string) Column {
	c.Heading = heading
	return c
}

// after places a span at the end of an earlier one. Its two ends are rounded, and not its length, so that parts add up
// to their whole.
func (c Column) after(key string) Column {
	c.follows = key
	return c
}

// inAll stores the column for such frames, and refuses a batch of them that lacks it.
func (c Column) inAll(frames func(*Frame) bool) Column {
	c.stored = frames
	return c
}

// inSome stores the column for such frames, and accepts a batch that lacks it. Any new column must be of this sort,
// or of [Column.inSomeStamped], so that older files still open.
func (c Column) inSome(frames func(*Frame) bool) Column {
	c.stored = frames
	c.need = eachFrameOrNone
	return c
}

// inAllStamped is like [Column.inAll], with entries for stamped frames only.
func (c Column) inAllStamped(frames func(*Frame) bool) Column {
	c.stored = frames
	c.need = eachStamp
	return c
}

// inSomeStamped stores the column for the stamped frames, if they measured it.
func (c Column) inSomeStamped() Column {
	c.need = eachStampOrNone
	return c
}

// shownIf is for a column that stores a placeholder where it was not measured.
func (c Column) shownIf(measured func(*Frame) bool) Column {
	c.shown = measured
	return c
}

// IsTime reports whether the column's values are nanoseconds.
func (c *Column) IsTime() bool { return c.quantity != counts }

// Value returns the column's number in a frame, if that has one.
func (c *Column) Value(f *Frame) (value int64, ok bool) {
	value = *c.field(f)
	return value, c.takes(f) && c.shown(f) && value >= 0
}

// takes reports whether a frame adds an entry to the column.
func (c *Column) takes(f *Frame) bool {
	if c.need.perStamp() && (!f.Has(Stamped) || *c.field(f) < 0) {
		return false
	}
	return c.stored(f)
}

// placeOf returns the index in [Table] of a key, or -1.
func placeOf(key string) int {
	for i := range Table {
		if Table[i].key == key {
			return i
		}
	}
	return -1
}

// These columns mean something to a batch as a whole.
var (
	eventsPlace  = placeOf("events")
	excessPlace  = placeOf("excess")
	duePlace     = placeOf("due")
	wakePlace    = placeOf("wake")
	workPlace    = placeOf("work")
	stagePlace   = placeOf("stage")
	submitPlace  = placeOf("submit")
	missingPlace = placeOf("missing")
	kernelsPlace = placeOf("kernels")
)

// followed holds the place of each column's [Column.follows].
var followed = func() (places [len(Table)]int) {
	for i := range Table {
		places[i] = placeOf(Table[i].follows)
	}
	return places
}()
