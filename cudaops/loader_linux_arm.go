package cudaops

// On 32-bit ARM purego asks only for libdl, which leaves its thread calls unresolved before glibc 2.34.

//go:cgo_import_dynamic _ _ "libpthread.so.0"
//go:cgo_import_dynamic _ _ "libc.so.6"
