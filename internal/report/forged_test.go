package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/report/live"
	"jetlag/internal/sys/termtext"
)

// forgery tries each way to begin a line, or to act on a terminal. It is short, so that no limit clips it.
const forgery = "\nFORGED\rFORGED\u2028\x1b[2J\u009b\u202e"

// forge appends the forgery to each text in a value, and adds whatever texts the value lacks.
// It leaves alone those that only choose what is shown.
func forge(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(v.String() + forgery)
	case reflect.Pointer:
		forge(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Name != "Section" && field.Name != "Role" {
				forge(v.Field(i))
			}
		}
	case reflect.Slice:
		if v.Len() == 0 && v.Type() != reflect.TypeFor[[]record.Evidence]() {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		for i := range v.Len() {
			forge(v.Index(i))
		}
	case reflect.Map:
		entry := reflect.New(v.Type().Elem()).Elem()
		forge(entry)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf(forgery), entry)
	}
}

// forgedCopy returns the path of a stored run with the forgery in all its texts, and in its name.
func forgedCopy(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run"+forgery)
	var content []byte
	var packer record.Packer
	out := record.NewStream(func(b *record.Batch) error {
		p, err := packer.Pack(b)
		content = append(content, p.Data...)
		return err
	})
	err := record.ReadFile(filepath.Join("../../test/testdata", name), func(b *record.Batch) {
		kind := b.Kind
		if b.Manifest != nil {
			b.Note = &record.Note{}
		}
		forge(reflect.ValueOf(b))
		b.Kind = kind
		out.Send(*b)
	})
	if err != nil || out.Err() != nil {
		t.Fatal(err, out.Err())
	}
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// outputsOf returns each output that suits the file, by its name.
func outputsOf(t *testing.T, path, twin string) map[string]string {
	outputs := map[string]string{}
	add := func(name string, write func(termtext.Printer) error) {
		var out strings.Builder
		if write(termtext.Printer{Out: &out, Err: &out}) == nil {
			outputs[name] = out.String()
		}
	}
	var analyzer analysis.Analyzer
	var view live.View
	err := record.ReadFile(path, func(b *record.Batch) {
		analyzer.Add(b)
		view.Add(b)
	})
	if err != nil {
		t.Fatal(err)
	}
	file := report.File{Path: path}
	for _, format := range []string{"text", "json", "html", "csv", "junit", "markdown"} {
		add(format, func(p termtext.Printer) error { return file.Show(p, format) })
	}
	if analyzer.Kind.Compares() {
		return outputs
	}
	summary := analyzer.Summary()
	outputs["live"] = strings.Join(view.Picture(summary).Lines(200, 50, live.Style{Unicode: true}), "\n")
	add("why", func(p termtext.Printer) error { return file.Why(p, 5) })
	add("trace", func(p termtext.Printer) error { return file.Trace(p, report.Around{}) })
	file.Series = summary.AllSeries()[0].Name
	add("bench", func(p termtext.Printer) error { return file.Show(p, "bench") })
	read := func(path string) (*compare.Run, error) {
		return report.File{Path: path, Series: file.Series}.ForComparison()
	}
	comparison, err := report.Comparison([][]string{{path}, {twin}}, read, compare.DefaultMargins)
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []string{"text", "json", "html"} {
		add("compare as "+format, func(p termtext.Printer) error { return comparison.Write(p.Out, format, "") })
	}
	return outputs
}

func TestNoTextOfAFileBeginsALineOrActsOnATerminal(t *testing.T) {
	t.Parallel()
	acts := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl) }
	for name, count := range map[string]int{"": 13, "-watch": 13, "-probe": 4, "-sweep": 6} {
		name = fmt.Sprintf("format1%s.jetlag", name)
		outputs := outputsOf(t, forgedCopy(t, name), forgedCopy(t, name))
		if len(outputs) != count || !strings.Contains(outputs["text"], "FORGED") {
			t.Errorf("%s gave %d outputs, and the text %.200q", name, len(outputs), outputs["text"])
		}
		for output, text := range outputs {
			at := max(strings.Index(text, "\nFORGED"), strings.IndexFunc(text, acts))
			if at >= 0 {
				t.Errorf("%s of %s has %.200q", output, name, text[max(at-80, 0):])
			}
		}
	}
}
