package browsertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
)

func (b *Browser) eventually(holds func() (bool, string)) {
	b.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for {
		ok, complaint := holds()
		if ok {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatal("after a minute, " + complaint)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Awaits is like [Browser.Shows], and waits for a page that is loading or updating itself.
func (b *Browser) Awaits(selector string, parts ...string) {
	b.t.Helper()
	b.eventually(func() (bool, string) {
		text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](textScript(selector))) // it fails between two pages
		lacks := slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
		return err == nil && !lacks, fmt.Sprintf("%s lacks some of %q (%v): %.1500s", selector, parts, err, text)
	})
}

// AwaitsNo waits until nothing matches.
func (b *Browser) AwaitsNo(selector string) {
	b.t.Helper()
	b.eventually(func() (bool, string) { return b.Count(selector) == 0, selector + " is still there" })
}

// Count returns how many elements match.
func (b *Browser) Count(selector string) int {
	b.t.Helper()
	return Evaluate[int](b, fmt.Sprintf(`document.querySelectorAll(%q).length`, selector))
}

// Choose sets the value of a menu or a field.
func (b *Browser) Choose(selector, value string) {
	b.t.Helper()
	const choose = `(e => (e.value = %q, e.value === %[1]q && e.dispatchEvent(new Event("input", {bubbles: true}))))` +
		`(document.querySelector(%q))`
	script := fmt.Sprintf(choose, value, selector)
	if !Evaluate[bool](b, script) {
		b.t.Fatalf("%s does not offer %q", selector, value)
	}
}

// Back goes back in the tab's history, and does not wait.
func (b *Browser) Back() {
	b.t.Helper()
	Evaluate[bool](b, `setTimeout(() => history.back()) > 0`)
}

// Download clicks a link, and returns the file that the browser saves.
func (b *Browser) Download(selector string) (name string, content []byte) {
	b.t.Helper()
	dir := b.t.TempDir()
	Call(b, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior:     browser.SetDownloadBehaviorBehaviorAllow,
		DownloadPath: dir,
	})
	b.Click(selector)
	b.eventually(func() (bool, string) {
		// The browser writes under other names, and may hold the last one with an empty file.
		files, _ := os.ReadDir(dir)
		if len(files) == 1 && filepath.Ext(files[0].Name()) != ".crdownload" && files[0].Name()[0] != '.' {
			name = files[0].Name()
			content, _ = os.ReadFile(filepath.Join(dir, name))
		}
		return len(content) > 0, "no file is saved"
	})
	return name, content
}
