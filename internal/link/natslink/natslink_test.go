package natslink

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"jetlag/internal/record"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"nats://hub":                      "nats://hub:4222 <nil>",
		"NATS://a:1, nats://[::1]:2":      "nats://a:1,[::1]:2 <nil>",
		"nats://a,tls://b/bot%3F?creds=f": "tls://a:4222,b:4222/bot%3F?creds=f <nil>",
		"nats://a/bot?id=14&creds=f":      "nats://a:4222/bot?creds=f&id=14 <nil>",
		"nats://a?id=14":                  "after a board's name",
		"nats://me:secret@hub":            "list of processes",
		"nats://hub?password=secret":      "only creds=FILE",
		"nats://hub:secret":               "no valid host and port",
	} {
		got := fmt.Sprint(Parse(text))
		if !strings.Contains(got, want) || strings.Contains(got, ":secret") || strings.Contains(got, "=secret") {
			t.Errorf("%q: %s", text, got)
		}
	}
}

var oneToken = regexp.MustCompile(`^[A-Za-z0-9_=][A-Za-z0-9_=-]*$`)

func staysInItsSubject(t *testing.T, name string) {
	if CheckName(name) != nil {
		return
	}
	at, ok := ParseSubject(Subject(name, record.Packed{ID: record.ID{Run: "0123456789abcdef", Seq: 5000}}))
	if !oneToken.MatchString(Token(name)) || !ok || at != (Address{name, "0123456789abcdef", 1}) {
		t.Errorf("%q is %s, and comes back as %+v", name, Token(name), at)
	}
}

func TestAnyNameStaysInItsSubject(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := []rune("a-_=.*> /%\n2Eé時")
	for range 2000 {
		name := make([]rune, 1+random.IntN(8))
		for i := range name {
			name[i] = letters[random.IntN(len(letters))]
		}
		staysInItsSubject(t, string(name))
	}
	if name, ok := Name("=61"); ok {
		t.Errorf("%q has a second spelling, which its permissions would not cover", name)
	}
}

func FuzzURLsNamesAndCredentials(f *testing.F) {
	f.Add("tls://a,b:1/bot%3F?creds=f&ca=g&id=1")
	f.Add("version = 1\nuser = 'a'\npassword = 'b'")
	path := filepath.Join(f.TempDir(), "creds")
	f.Fuzz(func(t *testing.T, text string) {
		staysInItsSubject(t, text)
		if l, err := Parse(text); err == nil {
			if again, err := Parse(l.String()); err != nil || again.String() != l.String() {
				t.Errorf("%q is %s, and that is %v, %v", text, l, again, err)
			}
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, _ = (&Link{credentials: path}).readCredentials()
	})
}
