//go:build race

package testenv

// Race tells whether the race detector is on. It makes sync.Pool, and so purego, allocate.
const Race = true
