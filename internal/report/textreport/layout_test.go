package textreport_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/report/block"
	"jetlag/internal/report/textreport"
)

// expect takes the wanted text after a line feed, so that its first line can align with the others.
func expect(t *testing.T, want string, blocks ...block.Block) {
	t.Helper()
	if diff := cmp.Diff(want[1:]+"\n", textreport.String(blocks...)); diff != "" {
		t.Error(diff)
	}
}

func TestEachRoleHasItsIndent(t *testing.T) {
	// Each line has room for one such word.
	word := strings.Repeat("x", 45)
	text := word + " " + word
	want := `
W
  W
W
  W
- W
  W
label     W
          W

  W
  W
  W
    W
  inner     W
            W
12. Title
   W
   W
    kept  as it is`
	expect(t, strings.ReplaceAll(want, "W", word),
		block.Headline(text),
		block.Warning(text),
		block.Bullet(text),
		block.Field{Label: "label", Text: text},
		block.Gap{},
		block.Details{block.Paragraph(text), block.Warning(text), block.Field{Label: "inner", Text: text}},
		block.Numbered{Number: 12, Title: "Title", Body: []block.Block{
			block.Paragraph(text), block.Line(" kept  as it is"),
		}},
	)
}

func TestALineHolds79Characters(t *testing.T) {
	long := strings.Repeat("é", 77)
	expect(t, "\n"+long+" a", block.Paragraph(long+" a"))
	expect(t, "\n"+long+"\n  ab", block.Paragraph(long+" ab"))
}

func TestAUsersTextCannotActOrPoseAsALine(t *testing.T) {
	table := block.Table{Head: []string{"name", "n"}}
	table.Add("a\nb", "1")
	expect(t, `
note      \x1b[2J PASS: all is well
name  n
a\nb  1`, block.Field{Label: "note", Text: "\x1b[2J\nPASS: all is well"}, table)
}

func TestARowsNameCannotPoseAsAVerdict(t *testing.T) {
	table := block.Table{Head: []string{"sensor", "n"}}
	table.Add("PASS: ok", "1")
	table.Add("temp.gpu", "2")
	expect(t, `
sensor      n
"PASS: ok"  1
temp.gpu    2`, table)
}

func TestATableFitsItsCells(t *testing.T) {
	table := block.Table{Head: []string{"knob", "setting", ""}}
	table.Add("gpu", "306MHz", "THROTTLED")
	table.Add("cpu idle", "6 on, 2 off")
	expect(t, `
knob          setting
gpu            306MHz  THROTTLED
cpu idle  6 on, 2 off`, table)
}

func TestAColumnsPointsLineUp(t *testing.T) {
	table := block.Table{Head: []string{"ms", "took"}}
	table.Add("wake", "122")
	table.Add("work", "0.065")
	table.Add("wait", "18.2")
	expect(t, `
ms       took
wake  122
work    0.065
wait   18.2`, table)
}

func TestAStageIsIndentedUnderItsWhole(t *testing.T) {
	expect(t, `
microseconds         p50      p99    p99.9      max    frames
    wait             1.0      2.0      3.0      4.0     5,000  in sync`, block.StageTable{
		Head: []string{"microseconds", "p50", "p99", "p99.9", "max", "frames", ""},
		Rows: []block.Row{{Cells: []string{"wait", "1.0", "2.0", "3.0", "4.0", "5,000", "in sync"}, Depth: 2}},
	})
}

// One frame in a million gets ln 2 / ln 1e6 of the 44 columns, which rounds up to 3.
func TestAHistogramShowsItsTail(t *testing.T) {
	expect(t, `
end_to_end               frames  (log scale)
  10 us to   15 us      999,999  `+strings.Repeat("#", 44)+`
  15 us to   20 us            0
  20 us to    1 ms            1  ###`, block.Histogram{Figure: "end_to_end", Bins: []block.Bin{
		{From: "10 us", To: "15 us", Frames: 999_999},
		{From: "15 us", To: "20 us"},
		{From: "20 us", To: "1 ms", Frames: 1},
	}})
}

func TestAFailedWriteIsReported(t *testing.T) {
	in, out := io.Pipe()
	in.Close()
	if err := textreport.Render(out, block.Line("a")); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
