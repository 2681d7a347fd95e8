// Package test holds the end-to-end tests. They run the real binaries, and each file has one subject.
package test
