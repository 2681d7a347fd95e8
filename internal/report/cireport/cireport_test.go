package cireport

import (
	"html"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"jetlag/internal/analysis"
	"jetlag/internal/report/block"
	"jetlag/internal/report/wording"
	"jetlag/internal/testkit/testenv"
)

// oddNames are made of whatever means something in Markdown.
func oddNames() []string {
	pieces := strings.Split("a 1 1. 2) # ## - --- + = > * ** _ ` ``` ~~ | \\ [x](y) ![x](y) [^1] [x]: <b> </td> <!-- "+
		"&amp; &#35; http://a.example www.a.example a@b.example @all #12 $x$ :-: {+", " ")
	random := rand.New(rand.NewPCG(1, 2))
	names := pieces
	for range 500 {
		name := ""
		for range 1 + random.IntN(4) {
			name += pieces[random.IntN(len(pieces))] + strings.Repeat(" ", random.IntN(2))
		}
		names = append(names, strings.TrimSpace(name))
	}
	return names
}

func TestGitHubsRendererShowsEachNameAsItIs(t *testing.T) {
	checks := wording.Checks{Verdict: analysis.Fail}
	var want []string
	for _, name := range oddNames() {
		checks.Answer = append(checks.Answer, block.Paragraph(name))
		checks.Cases = append(checks.Cases,
			wording.Case{Name: name, Verdict: analysis.Fail, Reason: name, Details: []string{name}})
		text := strings.NewReplacer("&#39;", "'", "&#34;", "&quot;").Replace(html.EscapeString(name))
		want = append(want, "<p>"+text+"</p>", "<td>"+text+"</td>", "<li>"+text+"</li>",
			"<p><strong>FAIL</strong> "+text+": "+text+".</p>")
	}
	var page strings.Builder
	if err := Markdown(&page, checks); err != nil {
		t.Fatal(err)
	}
	render := exec.Command(testenv.Tool(t, "cmark-gfm"), "--unsafe",
		"-e", "table", "-e", "autolink", "-e", "strikethrough", "-e", "footnotes", "-e", "tasklist")
	render.Stdin = strings.NewReader(page.String())
	rendered, err := render.Output()
	if err != nil {
		t.Fatal(err)
	}
	if reference := regexp.MustCompile(`@all|#12`).Find(rendered); reference != nil {
		t.Errorf("a forge would link %s", reference)
	}
	lines := map[string]bool{}
	for line := range strings.SplitSeq(strings.ReplaceAll(string(rendered), "<!-- -->", ""), "\n") {
		lines[line] = true
	}
	for _, line := range want {
		if !lines[line] {
			t.Fatalf("there is no line %s", line)
		}
	}
}
