package files_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"jetlag/internal/sys/files"
	"jetlag/internal/testkit/testenv"
)

const (
	invoker  = 1234
	stranger = 4321
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func write(path string, o files.Options) error {
	out, err := files.Create(path, o)
	if err != nil {
		return err
	}
	return out.Fill([]byte("new"))
}

func content(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func owner(path string) string {
	var s syscall.Stat_t
	_ = syscall.Lstat(path, &s)
	return fmt.Sprint(s.Uid, ":", s.Gid)
}

func plant(uid int, target, name string) error {
	return errors.Join(os.Symlink(target, name), os.Lchown(name, uid, uid))
}

// underSudo makes a working folder with root's closed/file, the invoker's home, a stranger's away, and a sticky tmp.
func underSudo(t *testing.T) {
	if os.Geteuid() != 0 {
		testenv.Missing(t, "files of other users need root")
	}
	t.Chdir(t.TempDir())
	t.Setenv("SUDO_UID", fmt.Sprint(invoker))
	t.Setenv("SUDO_GID", "77")
	check(t, os.Mkdir("closed", 0o700), os.WriteFile("closed/file", []byte("precious"), 0o600),
		os.Mkdir("home", 0o755), os.Chown("home", invoker, invoker),
		os.Mkdir("away", 0o755), os.Chown("away", stranger, stranger),
		os.Mkdir("tmp", 0o777), os.Chmod("tmp", 0o777|fs.ModeSticky))
}

func TestNoPlantedLinkIsFollowed(t *testing.T) {
	underSudo(t)
	check(t, os.Mkdir("open", 0o777), os.Chmod("open", 0o777))
	for name, makeLink := range map[string]func(target, name string) error{
		"home/invokers": func(target, name string) error { return plant(invoker, target, name) },
		"tmp/invokers":  func(target, name string) error { return plant(invoker, target, name) },
		"tmp/strangers": func(target, name string) error { return plant(stranger, target, name) },
		"home/moved-in": os.Symlink,
		"away/moved-in": os.Symlink,
		"open/renamed":  os.Symlink,
		"tmp/second-name": func(target, name string) error {
			return errors.Join(os.Symlink(target, name+".first"), os.Link(name+".first", name))
		},
		"tmp/behind-roots": func(target, name string) error {
			return errors.Join(plant(stranger, target, name+".next"), os.Symlink(filepath.Base(name)+".next", name))
		},
	} {
		check(t, makeLink("../closed/file", name+"-file"), makeLink("../closed/new", name+"-new"),
			makeLink("../closed", name))
		_, folderErr := files.OpenFolder(name + "/new")
		for i, err := range []error{
			write(name+"-file", files.Options{Overwrite: true}),
			write(name+"-new", files.Options{}),
			write(name+"/file", files.Options{Overwrite: true}),
			files.Check(name+"/new", files.Options{}),
			files.Replace(name+"/file", nil),
			folderErr,
		} {
			if !errors.Is(err, files.ErrUntrusted) {
				t.Errorf("%s, way %d: %v", name, i, err)
			}
		}
	}
	if left, _ := os.ReadDir("closed"); len(left) != 1 || content("closed/file") != "precious" {
		t.Errorf("root has %v, and %q", left, content("closed/file"))
	}
}

func TestUnderSudoOutputIsTheUsersAndTheirLinksLeadToTheirFolders(t *testing.T) {
	underSudo(t)
	check(t, os.Mkdir("ssd", 0o755), os.Chown("ssd", invoker, invoker), plant(invoker, "../ssd", "home/runs"))
	check(t, write("home/runs/r", files.Options{}), files.Replace("ssd/state", nil))
	folder, err := files.OpenFolder("home/runs/a/b")
	check(t, err)
	defer folder.Close()
	appended, appendErr := folder.Append("appended", true)
	rewritten, rewriteErr := folder.Rewrite("rewritten", func(io.Writer) error { return nil })
	check(t, appendErr, rewriteErr, appended.Close(), rewritten.Close())
	for _, name := range []string{"r", "a", "a/b", "a/b/appended", "a/b/rewritten"} {
		if got := owner("ssd/" + name); got != "1234:77" {
			t.Errorf("%s belongs to %s", name, got)
		}
	}
	if got := owner("ssd/state"); got != "0:0" {
		t.Errorf("the program's own state belongs to %s", got)
	}
}

func TestNothingIsWrittenThroughASecondNameOrAStrangersPipe(t *testing.T) {
	underSudo(t)
	check(t, os.Link("closed/file", "home/r"), os.Link("closed/file", "home/.r.draft"),
		syscall.Mkfifo("tmp/pipe", 0o666), os.Chown("tmp/pipe", stranger, stranger))
	folder, err := files.OpenFolder("home")
	check(t, err)
	defer folder.Close()
	_, appendErr := folder.Append("r", true)
	for _, err := range []error{appendErr, files.Check("tmp/pipe", files.Options{})} {
		if !errors.Is(err, files.ErrUntrusted) {
			t.Errorf("got %v", err)
		}
	}
	check(t, write("home/r", files.Options{Overwrite: true}))
	rewritten, err := folder.Rewrite("r", func(io.Writer) error { return nil })
	check(t, err, rewritten.Close())
	if content("closed/file") != "precious" || owner("closed/file") != "0:0" {
		t.Errorf("root's file holds %q, and belongs to %s", content("closed/file"), owner("closed/file"))
	}
}

func TestAFileIsOverwrittenOnlyWhenAskedAndStaysPrivate(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("file", []byte("precious"), 0o600), os.Symlink("file", "link"))
	for _, name := range []string{"file", "link"} {
		if err := write(name, files.Options{}); !errors.Is(err, fs.ErrExist) || content("file") != "precious" {
			t.Errorf("%s: %v, and the file holds %q", name, err, content("file"))
		}
	}
	check(t, write("link", files.Options{Overwrite: true}), write("secret", files.Options{Private: true}))
	for _, name := range []string{"file", "secret"} {
		if info, _ := os.Lstat(name); info.Mode() != 0o600 || content(name) != "new" {
			t.Errorf("%s has the mode %v, and holds %q", name, info.Mode(), content(name))
		}
	}
}

func TestOwnPipesDevicesAndDescriptorsTakeOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, syscall.Mkfifo("pipe", 0o600))
	reader, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err, write("pipe", files.Options{}), write(os.DevNull, files.Options{}))
	defer reader.Close()
	if got, _ := io.ReadAll(reader); string(got) != "new" {
		t.Errorf("the pipe gave %q", got)
	}

	own, err := os.Create("redirected")
	check(t, err)
	defer own.Close()
	_, _ = own.WriteString("summary, ")
	inherited, err := syscall.Dup(int(own.Fd())) // unlike Go's own descriptors, it stays open across exec
	check(t, err, write(fmt.Sprint("/dev/fd/", inherited), files.Options{}), syscall.Close(inherited))
	if write(fmt.Sprint("/dev/fd/", own.Fd()), files.Options{}) == nil || content("redirected") != "summary, new" {
		t.Errorf("the file holds %q", content("redirected"))
	}
}

func TestAFolderStaysTheSameWhenItsPathIsSwapped(t *testing.T) {
	t.Chdir(t.TempDir())
	folder, err := files.OpenFolder("in")
	check(t, err, os.Rename("in", "moved"), os.Mkdir("other", 0o700), os.Symlink("other", "in"))
	defer folder.Close()
	file, err := folder.Append("r", true)
	check(t, err, file.Close())
	if made, _ := filepath.Glob("*/r"); fmt.Sprint(made) != "[moved/r]" {
		t.Errorf("made %v", made)
	}
}

// agreesWithTheKernel makes a tree of one's own links. In it, a path must lead where it does for the kernel.
func agreesWithTheKernel(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	root := t.TempDir()
	somePath := func() string {
		path := []string{"", root + "/"}[random.IntN(2)]
		for range random.IntN(3) {
			path += []string{"a/", "x/", "y/", "./", "a/../", "a//"}[random.IntN(6)]
		}
		return path + []string{"a", "x", "y", "file", "file/"}[random.IntN(5)]
	}
	check(t, os.MkdirAll(root+"/a/a", 0o700))
	t.Chdir(root)
	for _, name := range []string{"x", "y", "a/x", "a/y"} {
		check(t, os.Symlink(somePath(), name))
	}
	for range 20 {
		path := somePath()
		err := write(path, files.Options{Overwrite: true})
		written := content(path)
		kernelErr := os.WriteFile(path, nil, 0o600)
		if (err == nil) != (kernelErr == nil) || err == nil && written != "new" {
			t.Fatalf("seed %d, %s: %v and %q, but the kernel says %v", seed, path, err, written, kernelErr)
		}
	}
}

func TestOwnLinksLeadWhereTheKernelSays(t *testing.T) {
	for seed := range uint64(20) {
		agreesWithTheKernel(t, seed)
	}
}

func FuzzOwnLinks(f *testing.F) {
	f.Add(uint64(100))
	f.Fuzz(agreesWithTheKernel)
}
