package ask

import (
	"maps"
	"strings"
	"testing"
)

func parse(line string, o Options) (*Question, error) {
	words := strings.Fields(line)
	return New(words[0], words[1:], o)
}

func TestWordsBecomeTheBoardsCommand(t *testing.T) {
	for _, c := range []struct {
		line, name string
		flags      Flags
	}{
		{line: "status", name: "status"},
		{line: "get 3f1b 77", name: "get"},
		{line: "clocks", name: "clocks show"},
		{line: "clocks apply max", name: "clocks apply", flags: Flags{"profile": "max"}},
	} {
		q, err := parse(c.line, Options{})
		if err != nil || q.name != c.name || !maps.Equal(q.options.Flags, c.flags) {
			t.Errorf("%s: got %+v, %v", c.line, q, err)
		}
	}
}

func TestAMistakeIsFoundWithoutTheBoard(t *testing.T) {
	for line, want := range map[string]string{
		"get":           "give a run's id",
		"runs all":      `runs takes no "all"`,
		"sweep ./robot": "nothing can name a program",
		"reboot":        "unknown command",
	} {
		if _, err := parse(line, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", line, err)
		}
	}
	if _, err := parse("status", Options{Flags: Flags{"rounds": "3"}}); err == nil {
		t.Error("status takes a flag")
	}
}

func TestARepeatedFlagBecomesAList(t *testing.T) {
	flags := Flags{}
	flags.Add("gpu", "612MHz, 714MHz")
	flags.Add("gpu", "max")
	if flags["gpu"] != "612MHz,714MHz,max" {
		t.Errorf("got %v", flags)
	}
}
