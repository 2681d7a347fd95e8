package tomlfile

import (
	"fmt"
	"io"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Lines says where the keys of a file are. A path has the names of tables and keys, and the places in arrays, from 0.
type Lines struct{ byPath map[string]int }

// ReadWithLines is like [Format.Read], for a file whose mistakes are to be named by their line.
func (f Format) ReadWithLines(r io.Reader) (map[string]any, Lines, error) {
	text, err := f.text(r)
	if err != nil {
		return nil, Lines{}, err
	}
	values, err := f.parse(text)
	if err != nil {
		return nil, Lines{}, err
	}
	return values, findLines(text), nil
}

// Of returns the line of a key, or else that of the nearest table around it, or else 1.
func (l Lines) Of(path ...any) int {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if line, found := l.byPath[pathKey(path)]; found {
			return line
		}
	}
	return 1
}

func pathKey(path []any) string { return fmt.Sprintf("%#v", path) }

type lineFinder struct {
	Lines
	parser  unstable.Parser
	entries map[string]int // of each array of tables, so far
}

// findLines takes a text whose syntax is sound.
func findLines(text []byte) Lines {
	f := lineFinder{Lines: Lines{byPath: map[string]int{}}, entries: map[string]int{}}
	f.parser.Reset(text)
	var table []any
	for f.parser.NextExpression() {
		switch node := f.parser.Expression(); node.Kind {
		case unstable.KeyValue:
			f.addKeyValue(table, node)
		case unstable.Table:
			table = f.addKey(nil, node)
		case unstable.ArrayTable:
			array := f.addKey(nil, node)
			table = slices.Concat(array, []any{f.entries[pathKey(array)]})
			f.entries[pathKey(array)]++
			name := node.Key()
			name.Next()
			f.add(table, name.Node())
		}
	}
	return f.Lines
}

// add keeps the first line that a path is seen on.
func (f *lineFinder) add(path []any, node *unstable.Node) {
	if _, found := f.byPath[pathKey(path)]; !found {
		f.byPath[pathKey(path)] = f.parser.Shape(node.Raw).Start.Line
	}
}

// deepestPath is beyond any format's. It bounds the time that a file of nothing but brackets or dots can take.
const deepestPath = 8

// addKey returns the path of a node's key, which may be dotted.
func (f *lineFinder) addKey(table []any, node *unstable.Node) []any {
	path := slices.Clone(table)
	for part := node.Key(); part.Next() && len(path) < deepestPath; {
		path = append(path, string(part.Node().Data))
		f.add(path, part.Node())
	}
	return path
}

func (f *lineFinder) addKeyValue(table []any, node *unstable.Node) {
	f.addValue(f.addKey(table, node), node.Value())
}

func (f *lineFinder) addValue(path []any, value *unstable.Node) {
	if len(path) >= deepestPath {
		return
	}
	switch value.Kind {
	case unstable.InlineTable:
		f.add(path, value)
		for child := value.Children(); child.Next(); {
			f.addKeyValue(path, child.Node())
		}
	case unstable.Array:
		for i, child := 0, value.Children(); child.Next(); i++ {
			f.addValue(slices.Concat(path, []any{i}), child.Node())
		}
	}
}
