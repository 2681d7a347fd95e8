package wording

import (
	"regexp"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// KernelNames maps kernels' recorded names to short ones. The recorder has taken off template arguments and
// parameters already.
type KernelNames map[string]string

// KernelNamesOf shortens the names that a series' report can show.
func KernelNamesOf(s *analysis.Summary, series *analysis.Series) KernelNames {
	names := kernelsNear(s.FindingsOf(series))
	if match := launchInCut.FindStringSubmatch(series.Cut); match != nil {
		names = append(names, match[1])
	}
	for _, e := range series.Examples {
		for _, c := range e.Calls {
			if isLaunch(c) {
				names = append(names, c.Name)
			}
		}
	}
	return ShortenKernels(names...)
}

func kernelsNear(findings []analysis.Finding) (names []string) {
	for _, f := range findings {
		names = append(names, f.Kernel)
	}
	return names
}

func isLaunch(c record.Call) bool { return strings.HasPrefix(c.API, "cuLaunch") }

// ShortenKernels gives each name the shortest form that no other of them has.
func ShortenKernels(names ...string) KernelNames {
	short := KernelNames{}
	for _, name := range names {
		short[name] = name
	}
	// A later form is a shorter one, and replaces an earlier.
	for _, form := range []func(string) string{withoutNamespaces, clipped} {
		users := map[string]int{}
		for name := range short {
			users[form(name)]++
		}
		for name := range short {
			if users[form(name)] == 1 {
				short[name] = form(name)
			}
		}
	}
	return short
}

// withoutNamespaces is a form that --frame kernel:NAME takes too.
func withoutNamespaces(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }

// clipped leaves out the middle of a generated name, such as one of cuDNN's.
func clipped(name string) string {
	const head, tail, gap = 20, 9, "..."
	letters := []rune(withoutNamespaces(name))
	if len(letters) <= head+len(gap)+tail {
		return string(letters)
	}
	return string(letters[:head]) + gap + string(letters[len(letters)-tail:])
}

func (k KernelNames) of(name string) string {
	if short := k[name]; short != "" {
		return short
	}
	return name
}

// launchInCut finds the kernel in the recorded sentence on how a series was cut.
var launchInCut = regexp.MustCompile(`launch of ([^\s,]+)`)

func (k KernelNames) inCut(cut string) string {
	match := launchInCut.FindStringSubmatchIndex(cut)
	if match == nil {
		return cut
	}
	from, to := match[2], match[3]
	return cut[:from] + k.of(cut[from:to]) + cut[to:]
}
