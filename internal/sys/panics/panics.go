// Package panics keeps a bug in one part of jetlag from ending what depends on the rest.
package panics

import (
	"fmt"
	"runtime/debug"
)

// Catch turns a panic into an error.
func Catch(do func() error) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("please report this bug in jetlag: %v\n%s", problem, debug.Stack())
		}
	}()
	return do()
}
