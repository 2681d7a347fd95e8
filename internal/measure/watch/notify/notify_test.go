package notify

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestJetlagStaysTheMainProcess(t *testing.T) {
	for text, want := range map[string]string{
		"READY=1\nMAINPID=42\n":                   "READY=1\nMAINPID=7\n",
		"MAINPIDFDID=9\nMAINPID=42\nSTATUS=ready": "MAINPID=7\nSTATUS=ready",
		"MAINPID=421\nMAINPIDFDID=9":              "MAINPID=421\nMAINPIDFDID=9",
		"STATUS=MAINPID=42":                       "STATUS=MAINPID=42",
	} {
		if got := asMainProcess(text, 42, 7); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func keepsOtherLines(t *testing.T, text string) {
	others := func(text string) []string {
		isAboutMain := func(line string) bool { return strings.HasPrefix(line, "MAINPID") }
		return slices.DeleteFunc(strings.Split(text, "\n"), isAboutMain)
	}
	if got := asMainProcess(text, 42, 7); !slices.Equal(others(got), others(text)) {
		t.Errorf("%q became %q", text, got)
	}
}

func TestAllElseIsPassedOnAsItIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	parts := []string{"\n", "\n", "MAINPID=42", "MAINPIDFD=1", "READY=1", "STATUS=", "\xff"}
	for range 1000 {
		var text string
		for range random.IntN(8) {
			text += parts[random.IntN(len(parts))]
		}
		keepsOtherLines(t, text)
	}
}

func FuzzAsMainProcess(f *testing.F) {
	f.Add("READY=1\nMAINPID=42")
	f.Fuzz(keepsOtherLines)
}

func TestOnlyDescendantsDescend(t *testing.T) {
	if !descendsFrom(os.Getpid(), os.Getppid()) || descendsFrom(os.Getppid(), os.Getpid()) {
		t.Error("a child and its parent were mixed up")
	}
}
