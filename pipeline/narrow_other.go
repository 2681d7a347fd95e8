//go:build !amd64

package pipeline

// pack declines, because a Jetson's GPU reads the host's memory at full speed.
func (narrowFormat) pack([]byte, []Event) bool { return false }
