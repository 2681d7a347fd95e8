package termtext

import "strings"

// ASCII puts a question mark for each character but printable ASCII, so that on any console a character is a column.
func ASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
}
