package agent

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"jetlag/internal/sys/tomlfile"
)

// explainKey says what to do about a key that the file's layout has no place for.
// TOML gives a line to whichever heading is above it, so a good key may only be in the wrong place.
func explainKey(bad *tomlfile.KeyError) error {
	key := bad.Key[0]
	mainKeys := keysOf[mainSettings]()
	pipelineKeys := keysOf[pipelineSettings]()
	switch {
	case !bad.Unknown && key == "labels":
		return errors.New(`labels is a table: write labels = { site = "north" }`)
	case !bad.Unknown && key == "pipeline":
		return errors.New(`pipeline is a table: write [pipeline] on one line, and mode = "continuous" on the next`)
	case !bad.Unknown:
		return bad
	case key == "pipeline" && len(bad.Key) > 1:
		if slices.Contains(mainKeys, bad.Key[1]) {
			return fmt.Errorf("%s is no setting of the pipeline: move it above the line [pipeline]", bad.Key[1])
		}
		return unknownKey("pipeline.", bad.Key[1], pipelineKeys)
	case slices.Contains(pipelineKeys, key):
		return fmt.Errorf("%s is a setting of the pipeline: move it below a line [pipeline]", key)
	}
	return unknownKey("", key, append(mainKeys, "labels", "pipeline", "version"))
}

func unknownKey(prefix, key string, known []string) error {
	return fmt.Errorf("unknown setting %.40q: the nearest is %s; all are %s",
		prefix+key, nearest(key, known), strings.Join(known, ", "))
}

// keysOf returns the sorted keys of a struct of settings.
func keysOf[T any]() (keys []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if !field.Anonymous {
			keys = append(keys, field.Tag.Get("toml"))
		}
	}
	slices.Sort(keys)
	return keys
}

// nearest returns the name that is most like a mistyped one. If one of the two contains the other, that counts most.
func nearest(typed string, names []string) string {
	typed = strings.ToLower(typed[:min(len(typed), 40)])
	distance := func(name string) float64 {
		share := float64(levenshtein.ComputeDistance(typed, name)) / float64(max(len(typed), len(name)))
		if min(len(typed), len(name)) > 3 && (strings.Contains(name, typed) || strings.Contains(typed, name)) {
			share--
		}
		return share
	}
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}
