package tegra_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"jetlag/tegra"
)

func TestDirReplacesButNeverCreates(t *testing.T) {
	root := folder(t, tree{"/a/rate": "852000000\n"})
	files := tegra.Dir(root)
	must(t, files.Writable("/a/rate"))
	text, err := files.Read("/a/rate")
	must(t, err)
	equal(t, "after Writable", text, "852000000\n")

	must(t, files.Write("/a/rate", "72"))
	text, err = files.Read("/a/rate")
	must(t, err)
	equal(t, "after Write", text, "72\n")

	_, readErr := files.Read("/a/state")
	for _, err := range []error{files.Write("/a/state", "1"), files.Writable("/a/state"), readErr} {
		if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), root+"/a/state") {
			t.Errorf("a missing file gives %v", err)
		}
	}
	names, err := files.List("/a")
	must(t, err)
	equal(t, "the folder", names, []string{"rate"})
}

func TestDirReadsALongFileThroughAnAbsoluteLink(t *testing.T) {
	conf := strings.Repeat("# comment\n", 2000)
	root := folder(t, tree{"/etc/nvpmodel/nano.conf": conf})
	must(t, os.Symlink("/etc/nvpmodel/nano.conf", root+"/etc/nvpmodel.conf"))
	text, err := tegra.Dir(root).Read("/etc/nvpmodel.conf")
	must(t, err)
	equal(t, "the content", text, conf)
}
