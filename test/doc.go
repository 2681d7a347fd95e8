// Package test holds the end-to-end tests, which run the real binaries. It is one package, so that each binary is
// built once.
//
// A file's name starts with its subject: mostly a command, such as run_, watch_ or hub_. Helpers that several subjects
// share are in the harness_ files. The Makefile and the scripts pick tests by the start of their names: TestGPU needs
// a real GPU, TestDist needs the packages, and TestScore and TestSerialSpeed are benchmarks.
package test
