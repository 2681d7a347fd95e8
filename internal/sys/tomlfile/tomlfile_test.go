package tomlfile_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"jetlag/internal/sys/tomlfile"
)

var recipe = tomlfile.Format{Noun: "recipe", Example: `dish = "soup"`, Version: 1}

type settings struct {
	Dish string `toml:"dish"`
	Oven struct {
		Heat int `toml:"heat"`
	} `toml:"oven"`
}

func TestAFileIsReadHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{
		"dish='x'",
		"version = 1\r\ndish = 'x'\r\n",
		"dish = 'x'\nversion = '1'",
		"\ufeffdish='x'",
		"\xff\xfed\x00i\x00s\x00h\x00=\x00'\x00x\x00'\x00",
		"# caf\xe9\ndish='x'",
	} {
		if values, err := recipe.Read(strings.NewReader(text)); err != nil || values["dish"] != "x" {
			t.Errorf("Read(%q): %v, %v", text, values, err)
		}
		var s settings
		if err := recipe.Decode(strings.NewReader(text), &s); err != nil || s.Dish != "x" {
			t.Errorf("Decode(%q): %+v, %v", text, s, err)
		}
	}
}

func TestABadFileIsExplained(t *testing.T) {
	for text, says := range map[string]string{
		"\n\ndish = soup":             "line 3: ",
		"dish = 'a'\ndish = 'b'":      `like dish = "soup"`,
		"new = 1\nversion = 2":        "the recipe has version 2, and this jetlag reads version 1",
		"version = ''":                `the recipe cannot have the version "": write version = 1`,
		"version = 0":                 `version "0": write version = 1`,
		"version = true":              `version "true": write version = 1`,
		strings.Repeat("#", 64<<10+1): "over 64 KiB",
	} {
		_, readErr := recipe.Read(strings.NewReader(text))
		decodeErr := recipe.Decode(strings.NewReader(text), new(settings))
		if !strings.Contains(fmt.Sprint(readErr), says) || !strings.Contains(fmt.Sprint(decodeErr), says) {
			t.Errorf("%.40q: %v; %v", text, readErr, decodeErr)
		}
	}
}

func TestAKeyThatDoesNotFitIsNamed(t *testing.T) {
	for text, want := range map[string]*tomlfile.KeyError{
		"version = 1\ndihs = 'x'": {Key: []string{"dihs"}, Unknown: true},
		"[oven]\nversion = 1":     {Key: []string{"oven", "version"}, Unknown: true},
		"oven = { fan = true }":   {Key: []string{"oven", "fan"}, Unknown: true},
		"oven.Heat = 1":           {Key: []string{"oven", "Heat"}, Unknown: true},
		"[stove]":                 {Key: []string{"stove"}, Unknown: true},
		"oven = 'hot'":            {Key: []string{"oven"}},
	} {
		err := recipe.Decode(strings.NewReader(text), new(settings))
		if got, _ := errors.AsType[*tomlfile.KeyError](err); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %v, want %v", text, err, want)
		}
	}
}
