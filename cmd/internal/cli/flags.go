package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// repeatsAnnotation marks a flag that may be given several times. Its value is one of the two below.
const (
	repeatsAnnotation = "repeats"
	addsUp            = "adds up"
	addsUpByKey       = "adds up by key"
)

// MarkList says that all the values of a flag count.
func MarkList(flags *pflag.FlagSet, name string) { mark(flags, name, addsUp) }

// MarkMap says that a flag takes KEY=VALUE, and that the last value of each key counts.
func MarkMap(flags *pflag.FlagSet, name string) { mark(flags, name, addsUpByKey) }

func mark(flags *pflag.FlagSet, name, how string) {
	flags.Lookup(name).Annotations = map[string][]string{repeatsAnnotation: {how}}
}

// A setting is what a command line has said of one flag, or of one key of a flag.
type setting struct {
	name   string
	flag   *pflag.Flag
	values []string
}

// flagWarnings tells of the values in a command's arguments that have no effect. They have been parsed before.
func flagWarnings(flags *pflag.FlagSet, args []string) (warnings []string) {
	for _, s := range readSettings(flags, args) {
		last := s.values[len(s.values)-1]
		switch {
		case last == "":
			warnings = append(warnings, s.name+" is given an empty value")
		case len(s.values) == 1:
		case takesURL(s.flag):
			warnings = append(warnings, s.name+" is given more than once, and the last URL counts")
		default:
			warnings = append(warnings,
				fmt.Sprintf("%s is given more than once, and the last value counts: %s", s.name, hideUser(last)))
		}
	}
	return append(warnings, misplacedFlags(flags)...)
}

// readSettings returns them in the order in which they first appear, and leaves out the lists.
func readSettings(flags *pflag.FlagSet, args []string) (settings []*setting) {
	byName := map[string]*setting{}
	_ = flags.ParseAll(args, func(flag *pflag.Flag, value string) error { // they have passed once
		name := "--" + flag.Name
		_, isSlice := flag.Value.(pflag.SliceValue)
		repeats := strings.Join(flag.Annotations[repeatsAnnotation], "")
		if isSlice || repeats == addsUp {
			return nil
		}
		if repeats == addsUpByKey {
			key, _, _ := strings.Cut(value, "=")
			name += " " + strings.TrimSpace(key)
		}
		if byName[name] == nil {
			byName[name] = &setting{name: name, flag: flag}
			settings = append(settings, byName[name])
		}
		byName[name].values = append(byName[name].values, value)
		return nil
	})
	return settings
}

// misplacedFlags tells of jetlag's flags that follow a program's name, unless -- shows that they are meant for that.
func misplacedFlags(flags *pflag.FlagSet) (warnings []string) {
	if flags.ArgsLenAtDash() >= 0 {
		return nil
	}
	for _, arg := range flags.Args() {
		word, _, _ := strings.Cut(arg, "=")
		if name, isFlag := strings.CutPrefix(word, "--"); isFlag && flags.Lookup(name) != nil {
			warnings = append(warnings, word+" follows the program's name, so it goes to the program: "+
				"put jetlag's flags first, and -- before the program")
		}
	}
	return warnings
}

// takesURL reports whether a flag's value must not be quoted, since any part of a URL may be a secret.
func takesURL(flag *pflag.Flag) bool {
	kind, _ := pflag.UnquoteUsage(flag)
	return kind == "URL"
}
