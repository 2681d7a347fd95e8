package preload

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"

	"jetlag/internal/sys/files"
)

// PrebuiltName is the name of a copy beside the binary, for machines with no compiler.
const PrebuiltName = "jetlag-standin.so"

var libraryName = regexp.MustCompile(`^(jetlag-standin|(prebuilt-)?standin-\w+-[0-9a-f]+)\.so$`)

// IsLibrary reports whether a file has a name that jetlag gives to a stand-in, of any version.
func IsLibrary(path string) bool { return libraryName.MatchString(filepath.Base(path)) }

// LastingLibrary returns a path for a service's LD_PRELOAD. It stays the same through upgrades, and its folder holds
// nothing secret, so that a container can mount it.
func LastingLibrary() (string, error) {
	if prebuilt := prebuiltPath(); check(prebuilt, nil) == nil {
		return prebuilt, nil
	}
	library, err := findLibrary(Options{})
	if err != nil {
		return "", err
	}
	image, err := os.ReadFile(library)
	if err != nil {
		return "", err
	}
	lasting := filepath.Join(filepath.Dir(library), PrebuiltName)
	return lasting, keepCopy(lasting, image)
}

// RenewLastingLibrary brings the copy that [LastingLibrary] has made up to this version, if there is one.
func RenewLastingLibrary() error {
	for _, dir := range cacheDirs(Options{}) {
		if _, err := os.Stat(filepath.Join(dir, PrebuiltName)); err == nil {
			_, err := LastingLibrary()
			return err
		}
	}
	return nil
}

func prebuiltPath() string {
	binary, _ := os.Executable() // without /proc, there is none
	return filepath.Join("/", filepath.Dir(binary), PrebuiltName)
}

func keepCopy(path string, image []byte) error {
	old, _ := os.ReadFile(path) // one that cannot be read is replaced
	if bytes.Equal(old, image) && writableByUsAlone(path, false) == nil {
		return nil
	}
	return files.Replace(path, image)
}

// findLibrary returns a copy of this version that the program can load, and builds one if need be.
func findLibrary(o Options) (string, error) {
	var problems []error
	prebuilt := prebuiltPath()
	if err := check(prebuilt, o.Owner); err == nil {
		return cachedCopy(prebuilt, o), nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		problems = append(problems, err)
	}
	for _, dir := range cacheDirs(o) {
		library, err := fromCache(dir, o.Owner)
		if err == nil {
			return library, nil
		}
		if len(problems) == 0 || problems[len(problems)-1].Error() != err.Error() {
			problems = append(problems, err)
		}
	}
	return "", fmt.Errorf("no library to preload: %w", errors.Join(problems...))
}

// cachedCopy returns a copy of the prebuilt library under this version's name. The program loads the library anew in
// each process that it starts, and an upgrade may replace or remove the prebuilt one meanwhile. Where no cache can be
// written, it returns the prebuilt one.
func cachedCopy(prebuilt string, o Options) string {
	image, err := os.ReadFile(prebuilt)
	if err != nil {
		return prebuilt
	}
	for _, dir := range cacheDirs(o) {
		dir, err := ownedDir(dir)
		if err != nil {
			continue
		}
		library := filepath.Join(dir, fmt.Sprintf("prebuilt-standin-%s-%s.so", runtime.GOARCH, sourceVersion()))
		if keepCopy(library, image) == nil && check(library, o.Owner) == nil {
			return library
		}
	}
	return prebuilt
}

func cacheDirs(o Options) []string {
	if o.CacheDir != "" {
		return []string{o.CacheDir}
	}
	fallback := filepath.Join(os.TempDir(), fmt.Sprint("jetlag-", os.Geteuid()))
	// Under sudo no home will do: the program cannot read root's, and the user could change a library in their own.
	if os.Geteuid() == 0 {
		return []string{"/var/cache/jetlag", fallback}
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return []string{filepath.Join(dir, "jetlag"), fallback}
	}
	return []string{fallback}
}

func fromCache(dir string, owner *Owner) (string, error) {
	dir, err := ownedDir(dir)
	if err != nil {
		return "", err
	}
	library := filepath.Join(dir, fmt.Sprintf("standin-%s-%s.so", runtime.GOARCH, sourceVersion()))
	if writableByUsAlone(library, false) == nil && check(library, owner) == nil {
		return library, nil
	}
	compiler, err := findCompiler()
	if err != nil {
		return "", err
	}
	if err := Build(compiler, library); err != nil {
		return "", err
	}
	return library, check(library, owner)
}

func findCompiler() (string, error) {
	for _, name := range []string{"cc", "gcc", "clang"} {
		if compiler, err := exec.LookPath(name); err == nil {
			return compiler, nil
		}
	}
	return "", fmt.Errorf("no C compiler: install gcc and libc6-dev, or put %s beside jetlag", PrebuiltName)
}

// ownedDir makes a folder, and returns its real path if nobody else can change what that leads to.
func ownedDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := makeReadableDir(dir); err != nil {
		return "", err
	}
	if err := writableByUsAlone(dir, false); err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	for path := dir; path != "/"; path = filepath.Dir(path) {
		if err := writableByUsAlone(path, path != dir); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// makeReadableDir makes a folder unless the name is taken. The umask must not shut out the user whom the program
// runs as, but the mode must not be set through a link that somebody has just put there.
func makeReadableDir(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	err := os.Mkdir(path, 0o755)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Chmod(0o755)
}

// writableByUsAlone returns an error if anyone but this user and root can change a path. With stickyWillDo it
// accepts a sticky folder such as /tmp, where others cannot replace our entries.
func writableByUsAlone(path string, stickyWillDo bool) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	uid := int(info.Sys().(*syscall.Stat_t).Uid)
	trustedOwner := uid == 0 || uid == os.Geteuid()
	mode := info.Mode()
	closedToOthers := mode&0o022 == 0 || mode&fs.ModeSymlink != 0 || stickyWillDo && mode&fs.ModeSticky != 0
	if !trustedOwner || !closedToOthers {
		return fmt.Errorf("another user can change %s, so it is no place for a preloaded library", path)
	}
	return nil
}

// check tries the library on a shell first: one that was built for a newer glibc would keep every
// program from starting, and one that cannot be read would make each print a complaint.
func check(library string, owner *Owner) error {
	image, err := os.ReadFile(library)
	switch {
	case err != nil:
		return err
	case !bytes.Contains(image, []byte(sourceVersion())):
		return fmt.Errorf("%s is of another version of jetlag", library)
	case strings.ContainsAny(library, " :$"):
		return fmt.Errorf("LD_PRELOAD cannot name %q", library)
	}
	shell := exec.Command("/bin/sh", "-c", ":")
	shell.Env = []string{"LD_PRELOAD=" + library}
	if owner != nil && int(owner.UID) != os.Geteuid() {
		shell.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.UID, Gid: owner.GID}}
	}
	complaint, err := shell.CombinedOutput()
	if len(complaint) > 0 {
		return fmt.Errorf("%s does not load: %s", library, bytes.TrimSpace(complaint))
	}
	// A container may have no shell.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("trying %s: %w", library, err)
	}
	return nil
}
