// Package fakeboard gives tests a Jetson: the files of each generation, and a fake kernel behind them
// that refuses, rounds and delays as the real one does. It was written from kernel sources and public
// logs, never compared with a board, and shares no code with the package that it tests.
//
// A test uses a [Board] directly, or gives a program a folder from [Board.Mount] or [Plain].
// The board is always under a light load, so a clock that nothing pins runs at its floor.
//
// # Trees
//
// Each board is a file in trees/, with these kinds of line:
//
//	[FOLDER]        what later relative paths, and link targets, start from
//	PATH = TEXT     a read-only file; \0 is a NUL
//	PATH := TEXT    a setting, and its value before the power mode is applied
//	PATH ~ WORDS    a read-only file that the kernel computes; the words say what it follows
//	PATH ! ERRNO    a file whose reads fail
//	PATH -> TARGET  a symbolic link
//	PATH/           an empty folder
//	PATH <<         a file of the indented lines below; \n is a line break, and a last \ joins the next line
//	@NAME …         a fact that is not a file: the folder of a clock's knobs (gpu, memory, video), or their steps
//
// A line is repeated for each member of {a,b} or {0..3}; equal groups advance together. {a|b} gives
// the repetitions its members in turn. 100..400+100 stands for 100 200 300 400. A later line replaces
// an earlier one with the same path.
package fakeboard
