package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"jetlag/internal/testenv"
)

var pictures = flag.String("pictures", "", "a folder for pictures of each page that the browser tests open")

const desktopWidth, phoneWidth = 1100, 360

// A browser is one tab of Chromium. Any console message or request of a page fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context

	mutex      sync.Mutex
	url        string
	complaints []string
}

func newBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browser{t: t, ctx: ctx}
	b.check(chromedp.Listen(ctx, b.hear))
	t.Cleanup(func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if len(b.complaints) > 0 {
			t.Error(strings.Join(b.complaints, "\n"))
		}
	})
	return b
}

func (b *browser) hear(event any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	complain := func(what any) { b.complaints = append(b.complaints, fmt.Sprintf("%s: %v", b.url, what)) }
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Request.URL != b.url && e.Request.URL != "data:," {
			complain("a request for " + e.Request.URL)
		}
	case *runtime.EventConsoleAPICalled:
		complain("a call of console." + e.Type)
	case *runtime.EventExceptionThrown:
		complain(e.ExceptionDetails.Exception.Description)
	case *cdplog.EventEntryAdded:
		complain(e.Entry.Text)
	}
}

func (b *browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

// click takes the first match.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// open shows what a command printed.
func (b *browser) open(p *process) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "page.html")
	b.check(os.WriteFile(path, p.stdout.Bytes(), 0o600))
	b.mutex.Lock()
	b.url = "file://" + path
	b.mutex.Unlock()
	b.do(chromedp.EmulateViewport(desktopWidth, 900), chromedp.Navigate("file://"+path))
}

func evaluate[T any](b *browser, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	b.check(err)
	return value
}

// resize waits until the page has drawn itself again.
func (b *browser) resize(width int64) {
	b.do(chromedp.EmulateViewport(width, 900))
	evaluate[bool](b, `(async () => { for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame); return true })()`)
}

func (b *browser) setScheme(scheme string) {
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}))
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	text := evaluate[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText ?? e.textContent).join(" ")`, selector))
	return strings.Join(strings.Fields(text), " ")
}

func (b *browser) shows(selector string, parts ...string) {
	b.t.Helper()
	text := b.text(selector)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%s lacks %q: %.1500s", selector, part, text)
		}
	}
}

type box struct{ X, Y, Width, Height float64 }

// box returns where the first match is drawn in the window.
func (b *browser) box(selector string) box {
	b.t.Helper()
	return evaluate[box](b, fmt.Sprintf(`(({x, y, width, height}) => ({X: x, Y: y, Width: width, Height: height}))(document.querySelector(%q).getBoundingClientRect())`, selector))
}

// fitsAPhone checks that none of what the selector matches must be scrolled sideways.
func (b *browser) fitsAPhone(selector string) {
	b.t.Helper()
	b.resize(phoneWidth)
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText.slice(0, 60))`, selector)
	if wide := evaluate[[]string](b, script); len(wide) > 0 {
		b.t.Errorf("too wide for a phone: %q", wide)
	}
	b.resize(desktopWidth)
}

// portray saves the page in light, in dark, on a phone and on paper, if -pictures asks for that.
func (b *browser) portray(name string) {
	if *pictures == "" {
		return
	}
	save := func(suffix string, take chromedp.Action[[]byte]) {
		b.check(os.WriteFile(filepath.Join(*pictures, name+suffix), must(chromedp.Run(b.ctx, take)), 0o600))
	}
	b.setScheme("dark")
	save("-dark.png", chromedp.FullScreenshot(100))
	save(".pdf", chromedp.PrintToPDF(chromedp.PDFPaper(chromedp.PaperA4)))
	b.setScheme("light")
	b.resize(phoneWidth)
	save("-phone.png", chromedp.FullScreenshot(100))
	b.resize(desktopWidth)
	save("-light.png", chromedp.FullScreenshot(100))
}
