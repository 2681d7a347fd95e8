package natslink

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCredentialsLoadAsAnEditorSavesThem(t *testing.T) {
	const text = "token = 'abc'\r\n"
	for content, fails := range map[string]string{
		text:            "",
		"\ufeff" + text: "",
		"\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00": "",
		"token = 'ab\xe7'":     "is not TOML in UTF-8 at line 1",
		"version = 2\n" + text: "upgrade jetlag",
		"name = 'bot'":         "has no seed, user or token",
		"seed = 'SUabc'":       "has a damaged seed",
	} {
		path := filepath.Join(t.TempDir(), "creds")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := (&Link{credentials: path}).readCredentials()
		if fails == "" && (err != nil || c.Token != "abc") {
			t.Errorf("%q gives the token %q, and %v", content, c.Token, err)
		}
		if fails != "" && (err == nil || !strings.Contains(err.Error(), fails)) {
			t.Errorf("%q: %v, want %q", content, err, fails)
		}
	}
}
