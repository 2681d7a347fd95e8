//go:build arm || arm64

package kernels

// Fence orders the host's earlier reads and writes before its later ones, as the GPU sees them.
func Fence()
