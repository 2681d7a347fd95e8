// Package browsertest drives a real Chromium, for tests only.
package browsertest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"jetlag/internal/testkit/testenv"
)

var pictures = flag.String("pictures", "", "a folder for pictures of each page that the browser tests open")

const (
	desktopWidth = 1100
	phoneWidth   = 360
)

// A Browser is one tab of Chromium. Any console message fails the test, and so does a request beyond what was opened.
type Browser struct {
	t   *testing.T
	ctx context.Context

	mutex      sync.Mutex
	url        string
	complaints []string
	excused    []string
}

// New starts a browser, which ends with the test.
func New(t *testing.T) *Browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Tool(t, "chromium")),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &Browser{t: t, ctx: ctx}
	b.check(chromedp.Listen(ctx, b.noteEvent))
	t.Cleanup(func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if len(b.complaints) > 0 {
			t.Error(strings.Join(b.complaints, "\n"))
		}
	})
	return b
}

// noteEvent keeps a complaint for each event that fails the test.
func (b *Browser) noteEvent(event any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	complain := func(what any) { b.complaints = append(b.complaints, fmt.Sprintf("%s: %v", b.url, what)) }
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, b.url) && e.Request.URL != "data:," {
			complain("a request for " + e.Request.URL)
		}
	case *runtime.EventConsoleAPICalled:
		complain("a call of console." + e.Type)
	case *runtime.EventExceptionThrown:
		complain(e.ExceptionDetails.Exception.Description)
	case *cdplog.EventEntryAdded:
		if !slices.ContainsFunc(b.excused, func(text string) bool { return strings.Contains(e.Entry.Text, text) }) {
			complain(e.Entry.Text)
		}
	}
}

func (b *Browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Do takes steps that have no result.
func (b *Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

// Click clicks the first match. A page that loads or draws itself again may drop that node before it has been clicked.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	for {
		err := chromedp.Do(b.ctx, chromedp.Click(chromedp.CSS(selector)))
		if err == nil || !strings.Contains(err.Error(), "node with given id") {
			b.check(err)
			return
		}
	}
}

// Open shows a page that a command printed. Any request by that page fails the test.
func (b *Browser) Open(page []byte) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "page.html")
	b.check(os.WriteFile(path, page, 0o600))
	b.Visit("file://" + path)
}

// Visit shows the page at an address. The page may request only addresses that start with that one.
func (b *Browser) Visit(url string) {
	b.t.Helper()
	b.mutex.Lock()
	b.url, _, _ = strings.Cut(url, "#")
	b.mutex.Unlock()
	b.Do(chromedp.EmulateViewport(desktopWidth, 900), chromedp.Navigate(url))
}

// Excuse lets console messages with this text pass, for a test that makes requests fail.
func (b *Browser) Excuse(text string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.excused = append(b.excused, text)
}

// Call sends a command of the DevTools protocol.
func Call[P, R any](b *Browser, command cdp.Command[P, R], params P) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, command, params)
	b.check(err)
}

// Evaluate returns the value of a script, or of its promise.
func Evaluate[T any](b *Browser, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	b.check(err)
	return value
}

// Resize sets the window's width, and waits until the page has drawn itself again.
func (b *Browser) Resize(width int64) {
	b.Do(chromedp.EmulateViewport(width, 900))
	Evaluate[bool](b, `(async () => { for (let i = 0; i < 3; i++) `+
		`await new Promise(requestAnimationFrame); return true })()`)
}

func (b *Browser) setScheme(scheme string) {
	Call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
}

// Text returns the text of all matches, with single spaces.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return Evaluate[string](b, textScript(selector))
}

func textScript(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)]`+
		`.map(e => e.innerText ?? e.textContent).join(" ").replace(/\s+/g, " ").trim()`, selector)
}

// Shows checks that the matches hold each part now.
func (b *Browser) Shows(selector string, parts ...string) {
	b.t.Helper()
	text := b.Text(selector)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%s lacks %q: %.1500s", selector, part, text)
		}
	}
}

// Box is a place in the window, in pixels.
type Box struct{ X, Y, Width, Height float64 }

// Box returns where the first match is drawn in the window.
func (b *Browser) Box(selector string) Box {
	b.t.Helper()
	const script = `(({x, y, width, height}) => ({X: x, Y: y, Width: width, Height: height}))` +
		`(document.querySelector(%q).getBoundingClientRect())`
	return Evaluate[Box](b, fmt.Sprintf(script, selector))
}

// FitsAPhone checks that none of what the selector matches must be scrolled sideways.
func (b *Browser) FitsAPhone(selector string) {
	b.t.Helper()
	b.Resize(phoneWidth)
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)]`+
		`.filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText.slice(0, 60))`, selector)
	if wide := Evaluate[[]string](b, script); len(wide) > 0 {
		b.t.Errorf("too wide for a phone: %q", wide)
	}
	b.Resize(desktopWidth)
}

// Portray saves the page in light, in dark, on a phone and on paper, if -pictures asks for that.
func (b *Browser) Portray(name string) {
	if *pictures == "" {
		return
	}
	save := func(suffix string, take chromedp.Action[[]byte]) {
		picture, err := chromedp.Run(b.ctx, take)
		b.check(err)
		b.check(os.WriteFile(filepath.Join(*pictures, name+suffix), picture, 0o600))
	}
	b.setScheme("dark")
	save("-dark.png", chromedp.FullScreenshot(100))
	save(".pdf", chromedp.PrintToPDF(chromedp.PDFPaper(chromedp.PaperA4)))
	b.setScheme("light")
	b.Resize(phoneWidth)
	save("-phone.png", chromedp.FullScreenshot(100))
	b.Resize(desktopWidth)
	save("-light.png", chromedp.FullScreenshot(100))
}
