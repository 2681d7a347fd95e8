package fakeboard

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

const (
	readOnly fs.FileMode = 0o444
	setting  fs.FileMode = 0o644
	folder               = fs.ModeDir | 0o755
	link                 = fs.ModeSymlink | 0o777
)

// node is a file, folder or link as a tree declares it.
type node struct {
	mode     fs.FileMode
	text     string        // a file's content, a computed file's words, or a link's absolute target
	failure  syscall.Errno // what reads give instead
	computed bool
	plain    bool // placed by Set, so the kernel gives its name no meaning
}

// nodes are keyed by absolute paths that pass through no link.
type nodes map[string]node

// add also makes the folders above the file.
func (ns nodes) add(file string, n node) {
	ns[file] = n
	for file != "/" {
		file = path.Dir(file)
		ns[file] = node{mode: folder}
	}
}

// tree is a parsed file of trees/. Boards share it, so it never changes.
type tree struct {
	nodes nodes
	facts map[string]string
}

var failures = map[string]syscall.Errno{"EAGAIN": syscall.EAGAIN, "ENODATA": syscall.ENODATA}

func parseTree(source string) (tree, error) {
	t := tree{nodes: nodes{}, facts: map[string]string{}}
	var dir, open string
	for line := range strings.SplitSeq(strings.ReplaceAll(source, " \\\n\t", `\n`), "\n") {
		switch {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			dir = strings.Trim(line, "[]")
		case line[0] == '\t':
			n := t.nodes[open]
			n.text += strings.ReplaceAll(strings.Join(expand(line[1:]), "\n"), `\n`, "\n") + "\n"
			t.nodes[open] = n
		default:
			for _, line := range expand(anchor(dir, line)) {
				file, sign, text := splitLine(line)
				if err := t.declare(file, sign, text); err != nil {
					return tree{}, err
				}
				open = file
			}
		}
	}
	return t, nil
}

func splitLine(line string) (file, sign, text string) {
	file, rest, _ := strings.Cut(line, " ")
	sign, text, _ = strings.Cut(rest, " ")
	return file, sign, text
}

// anchor makes a line's path and link target absolute.
func anchor(dir, line string) string {
	file, sign, text := splitLine(line)
	if file[0] != '/' && file[0] != '@' {
		file = dir + "/" + file
	}
	if sign == "->" && !path.IsAbs(text) {
		text = path.Join(dir, text)
	}
	return file + " " + sign + " " + text
}

func (t tree) declare(file, sign, text string) error {
	switch {
	case file[0] == '@':
		t.facts[file[1:]] = text
	case sign == "" && strings.HasSuffix(file, "/"):
		t.nodes.add(path.Clean(file), node{mode: folder})
	case sign == "=" && strings.Contains(text, `\0`):
		t.nodes.add(file, node{mode: readOnly, text: strings.ReplaceAll(text, `\0`, "\x00")})
	case sign == "=":
		t.nodes.add(file, node{mode: readOnly, text: text + "\n"})
	case sign == ":=":
		t.nodes.add(file, node{mode: setting, text: text + "\n"})
	case sign == "~":
		t.nodes.add(file, node{mode: readOnly, text: text, computed: true})
	case sign == "!" && failures[text] != 0:
		t.nodes.add(file, node{mode: readOnly, failure: failures[text]})
	case sign == "->":
		t.nodes.add(file, node{mode: link, text: text})
	case sign == "<<":
		t.nodes.add(file, node{mode: readOnly})
	default:
		return fmt.Errorf("%s: unknown declaration %q %q", file, sign, text)
	}
	return nil
}
