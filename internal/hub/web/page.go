package web

import (
	_ "embed" // for the page, its style and its scripts
	"io"
	"net/http"
	"strings"

	"jetlag/internal/report/htmlreport"
)

var (
	//go:embed assets/hub.html
	layout string
	//go:embed assets/hub.css
	ownStyle string
	//go:embed assets/dom.js
	domScript string
	//go:embed assets/words.js
	wordsScript string
	//go:embed assets/fleet.js
	fleetScript string
	//go:embed assets/change.js
	changeScript string
	//go:embed assets/chart.js
	chartScript string
	//go:embed assets/trend.js
	trendScript string
	//go:embed assets/past.js
	pastScript string
	//go:embed assets/board.js
	boardScript string
	//go:embed assets/main.js
	mainScript string
)

// pageHandler serves one fixed document. What boards say reaches it only through the API, and trusted
// types forbid parsing that as markup.
func pageHandler() http.HandlerFunc {
	style := htmlreport.Style + ownStyle
	script := domScript + wordsScript + fleetScript + changeScript + chartScript + trendScript + pastScript +
		boardScript + mainScript
	whole := strings.NewReplacer("{style}", style, "{script}", script).Replace(layout)
	policy := strings.Join([]string{
		"default-src 'none'",
		"style-src '" + htmlreport.Hash(style) + "'",
		"script-src '" + htmlreport.Hash(script) + "'",
		"connect-src 'self'",
		"img-src data:",
		"base-uri 'none'",
		"form-action 'none'",
		"frame-ancestors 'none'",
		"require-trusted-types-for 'script'",
	}, "; ")
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, whole) // nobody is left to tell
	}
}
