//go:build !amd64

package pipeline

func (m *moments) gather(patch []uint64, stride int) { m.gatherPortably(patch, stride) }
