package unseen

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

var testControl = controlFile{path: "/run/my run/control", inode: "77"}

func TestMapsShowTheTwoFilesAmongAnyOthers(t *testing.T) {
	lines := []struct {
		permissions, inode, path string
		shows                    mapped
	}{
		{"r-xp", "5", "/usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1.1", mapped{cuda: true}},
		{"r-xp", "5", "/a b/libcuda.so (deleted)", mapped{cuda: true}},
		{"rw-s", "6", "/run/my run/control (deleted)", mapped{control: true}},
		{"rw-s", "77", "/mounted/elsewhere/control", mapped{control: true}},
		{"r--p", "5", "/usr/lib/libcuda.so.1", mapped{}},
		{"r-xp", "8", "/usr/lib/libcudart.so.12", mapped{}},
		{"r-xp", "8", "/libcuda.so.1/libicuda.so.1", mapped{}},
		{"rw-s", "9", "/run/another run/control", mapped{}},
		{"rw-s", "77", "/on/another/disk", mapped{}},
		{"rw-p", "0", "", mapped{}},
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		var text strings.Builder
		var want mapped
		for range random.IntN(6) {
			l := lines[random.IntN(len(lines))]
			padding := strings.Repeat(" ", random.IntN(20))
			fmt.Fprintf(&text, "7f00-7f10 %s 00000000 b3:01 %s %s%s\n", l.permissions, l.inode, padding, l.path)
			want.cuda = want.cuda || l.shows.cuda
			want.control = want.control || l.shows.control
		}
		got, err := parseMaps(strings.NewReader(text.String()), testControl)
		if err != nil || got.control != want.control || !want.control && got.cuda != want.cuda {
			t.Fatalf("got %+v, %v of\n%s", got, err, &text)
		}
	}
}

func FuzzMapsShowOnlyWhatTheyName(f *testing.F) {
	f.Add("7f00-7f10 r-xp 00000000 b3:01 5   /lib/libcuda.so.1\n7f10-7f20 rw-s 0 0:1 77 /control\n")
	f.Fuzz(func(t *testing.T, text string) {
		got, _ := parseMaps(strings.NewReader(text), testControl)
		if got.cuda && !strings.Contains(text, "libcuda.so") || got.control && !strings.Contains(text, "control") {
			t.Errorf("got %+v", got)
		}
	})
}
