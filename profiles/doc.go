// Package profiles applies named clock settings to a board, and undoes them whatever happens.
//
// A [Profile] says what is wanted. A [Controller] turns that into writes, within the power mode's caps.
// The old settings reach a journal on disk before the first write, and a guard process restores them if
// the program dies. For that, main must call [GuardMain] before anything else. A guard that dies is replaced.
// If all of these processes are killed together, [Controller.Recover] does their work.
//
// [Session.Persist] has each boot apply a profile again, unless a boot ended uncleanly soon after that.
//
// None of this has run on a real Jetson; see docs/reference/boards.md.
package profiles
