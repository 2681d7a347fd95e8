package console

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var again = Command{"/data/run.jetlag", "--again", "abc123"}

func randomBytes(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(content)
	return content
}

func printed(t testing.TB, content []byte, only Ranges) []string {
	var out strings.Builder
	sheet, err := NewSheet(content)
	if err == nil {
		err = sheet.Print(&out, "bot; $(reboot) \x1b"+strings.Repeat("7", 99), "a run", again, only)
	}
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

func readLogs(t testing.TB, logs ...string) *Dump {
	t.Helper()
	var r Reader
	for _, log := range logs {
		if _, err := r.Read(strings.NewReader(log)); err != nil {
			t.Fatal(err)
		}
	}
	if len(r.Dumps()) != 1 {
		t.Fatalf("%d dumps", len(r.Dumps()))
	}
	return r.Dumps()[0]
}

func holds(d *Dump, want []byte) bool {
	content, whole := d.Content()
	return whole && bytes.HasPrefix(content, want) && len(bytes.Trim(content[len(want):], "\x00")) == 0
}

// Each of these touches every line, so the spare lines cannot be what saves it.
func TestWhatTerminalsDoToALogChangesNothing(t *testing.T) {
	t.Parallel()
	content := randomBytes(3000)
	for name, spoil := range map[string]func(line string) string{
		"CRLF":        func(l string) string { return l + "\r\r\n" },
		"time stamps": func(l string) string { return "[2026-05-01 10:11:12.123] " + l + "\n" },
		"prompts": func(l string) string {
			return "\x1b]0;root@bot: ~\aroot@bot:~# \x1b[01;32m" + l[:9] + "\x1b[K" + l[9:] + "\x1b[0m\r\n"
		},
		"a message": func(l string) string {
			return l[:len(l)/2] + "[  812.004511] usb 1-2: reset\r\n" + l[len(l)/2:] + "\r\n"
		},
		"a narrow log": func(l string) string {
			return l[:len(l)/3] + "\n" + l[len(l)/3:2*len(l)/3] + "\n" + l[2*len(l)/3:] + "\n"
		},
		"UTF-16":         func(l string) string { return strings.Join(strings.Split(l+"\r\n", ""), "\x00") + "\x00" },
		"no line ends":   func(l string) string { return l },
		"quoted by mail": func(l string) string { return "> " + l + " \n" },
	} {
		log := "\xff\xfeUbuntu 22.04 bot ttyTCU0\r\nbot login: "
		for _, line := range printed(t, content, nil) {
			log += spoil(line)
		}
		d := readLogs(t, log)
		if found, total := d.Lines(); found != total || !holds(d, content) || !slices.Equal(d.Again(), again) {
			t.Errorf("%s: %d of %d lines, and %v", name, found, total, d.Again())
		}
	}
}

func TestSpoiledLinesAreRebuiltOrNamed(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		content := randomBytes(1 + random.IntN(20_000))
		lines := printed(t, content, nil)
		spoiled := 0
		for range []int{8, len(lines) / 3}[seed%2] {
			at := random.IntN(len(lines))
			cut := random.IntN(len(lines[at]))
			lines[at] = lines[at][:cut] + []string{"", "!", "!?"}[random.IntN(3)] + lines[at][cut+1:]
			spoiled++
		}
		log := strings.Join(lines, "\r\n")
		d := readLogs(t, log)
		wanted := d.Wanted()
		if len(wanted) == 0 != holds(d, content) || spoiled <= 8 && len(wanted) > 0 {
			t.Fatalf("seed %d: %d lines are spoiled, and it wants %v", seed, spoiled, wanted)
		}
		if len(wanted) == 0 {
			continue
		}
		typed, err := ParseRanges(wanted.String())
		if err != nil || !holds(readLogs(t, log, strings.Join(printed(t, content, typed), "\n")), content) {
			t.Fatalf("seed %d: lines %v do not make it whole: %v", seed, wanted, err)
		}
	}
}

func TestLinesThatAreCutAreToldFromThoseThatAreChangedOrWrapped(t *testing.T) {
	t.Parallel()
	lines := printed(t, randomBytes(1000), nil)
	const count = 24 + 8 + 2 // data, spares and titles
	spoiledBy := func(spoil func(line string) string) []Spoiled {
		var log strings.Builder
		for _, line := range lines {
			if strings.HasPrefix(line, "#J") {
				line = spoil(line)
			}
			log.WriteString("[10:00:00] " + line + "\r\n")
		}
		var r Reader
		if _, err := r.Read(strings.NewReader(log.String())); err != nil {
			t.Fatal(err)
		}
		return r.Spoiled()
	}
	for width := 20; width < 79; width++ {
		// Without line wrap, minicom puts all that goes past the edge into the last column.
		cut := spoiledBy(func(l string) string { return l[:width-1] + l[78:] })
		if len(cut) != 1 || cut[0].CutAt != width || cut[0].Lines != count {
			t.Errorf("cut at %d: %+v", width, cut)
		}
		if wrapped := spoiledBy(func(l string) string { return l[:width] + "\n" + l[width:] }); wrapped != nil {
			t.Errorf("wrapped at %d: %+v", width, wrapped)
		}
	}
	if changed := spoiledBy(func(l string) string { return l[:15] + strings.ToLower(l[15:]) }); changed[0].CutAt != 0 {
		t.Errorf("changed: %+v", changed)
	}
}

func TestADumpKeepsWithinItsSizeAndIsHarmlessToAShell(t *testing.T) {
	t.Parallel()
	harmless := regexp.MustCompile(`^#[\w .,:/-]{0,78}$`)
	for _, limit := range []int64{2000, 20_000, 37_777, 100_000} {
		lines := printed(t, randomBytes(Room(limit, again)), nil)
		if size := int64(len(strings.Join(lines, "\r\n")) + 2); size > limit || size < limit*3/4 {
			t.Errorf("%d bytes for a limit of %d", size, limit)
		}
		if i := slices.IndexFunc(lines, func(l string) bool { return !harmless.MatchString(l) }); i >= 0 {
			t.Errorf("%q", lines[i])
		}
	}
}

func TestLogsThatCannotBeRead(t *testing.T) {
	t.Parallel()
	later := strings.ReplaceAll(strings.Join(printed(t, []byte("x"), nil), "\n"), "#J", "#K")
	if _, err := new(Reader).Read(strings.NewReader(later)); !errors.Is(err, ErrNewer) {
		t.Errorf("a later format: %v", err)
	}
	var greedy strings.Builder
	for i := range 20 {
		fmt.Fprintln(&greedy, line{id: fmt.Sprintf("%06x", i), number: 1, count: mostDataLines})
	}
	_, err := new(Reader).Read(strings.NewReader(greedy.String()))
	if err == nil || !strings.Contains(err.Error(), "give fewer") {
		t.Errorf("lines that promise huge dumps: %v", err)
	}
}

// FuzzLog reads the input as it is, and as the fields of lines that pass the checksum.
func FuzzLog(f *testing.F) {
	f.Add([]byte(strings.Join(printed(f, []byte("hello"), nil), "\r\n")))
	f.Add([]byte("\x01\x01a\x00\x01b\x02\x01c"))
	f.Fuzz(func(t *testing.T, log []byte) {
		forged := bytes.NewBuffer(append(slices.Clone(log), '\n'))
		for fields := range slices.Chunk(log[:min(len(log)/3*3, 90)], 3) {
			l := line{id: "000000", number: int(fields[0]), count: int(fields[1]), data: [lineData]byte{fields[2]}}
			fmt.Fprintln(forged, l)
		}
		var r Reader
		_, _ = r.Read(forged)
		for _, d := range r.Dumps() {
			_ = d.Again()
			if content, whole := d.Content(); whole && (len(d.Wanted()) > 0 || idOf(content) != d.ID) {
				t.Errorf("dump %s is whole, and wants %v", d.ID, d.Wanted())
			}
		}
		_ = r.Spoiled()
		_, _ = ParseRanges(string(log))
		_, _ = ParsePin(string(log))
	})
}
