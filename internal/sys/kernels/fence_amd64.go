package kernels

// Fence orders the host's earlier reads and writes before its later ones, as the GPU sees them.
// On x86, stores keep their order and so do loads, so it only has to stop the compiler.
//
//go:noinline
func Fence() {}
