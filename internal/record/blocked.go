package record

//msgp:ignore BlockKind

// BlockKind says what a thread was blocked on. Run files store the numbers, so new kinds go at the end.
type BlockKind int64

// The kinds.
const (
	NotBlocked     BlockKind = iota
	BlockedUnknown           // it was asleep in a way that the stand-in does not see
	BlockedSleep             // a timed sleep
	BlockedLock              // a mutex, or a lock for readers and writers
	BlockedSignal            // a condition variable, a semaphore or a futex; Python's locks and queues are these
	BlockedRead              // reading or polling a socket, a pipe or a device
	BlockedWrite             // writing to one
	BlockedDisk              // reading, writing or syncing a file
	BlockedJoin              // the end of another thread or process
)

var blockNames = [...]string{
	NotBlocked:     "nothing",
	BlockedUnknown: "something unseen",
	BlockedSleep:   "a sleep",
	BlockedLock:    "a lock",
	BlockedSignal:  "a lock or condition",
	BlockedRead:    "a socket or pipe",
	BlockedWrite:   "a full socket or pipe",
	BlockedDisk:    "the disk",
	BlockedJoin:    "another thread or process",
}

// String returns words that can follow "blocked on".
func (k BlockKind) String() string {
	if k < 0 || int(k) >= len(blockNames) {
		return blockNames[BlockedUnknown]
	}
	return blockNames[k]
}
