// Package cudaops is the CUDA driver API as Go, without cgo. It loads libcuda.so.1 at run time
// and binds the oldest variant of each call that has full-width pointers, so that one build
// serves CUDA 6.5 to 13, on 32-bit and 64-bit machines.
//
// A [Context], and all that is made from it, belongs to the goroutine that created it, and lives
// until the context is closed. Copies, launches, event records and waits allocate nothing.
//
// A failed call returns an [*Error]. An optional feature that is absent gives an error that
// matches [errors.ErrUnsupported] and says why.
package cudaops
