package preload

import (
	"fmt"
	"maps"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/measure/watch/calls"
)

// The C compiler works out each expression from c/shared.h, and Go must have the same value.
func TestLayoutAgreesWithC(t *testing.T) {
	want := map[string]uint64{
		"RINGS":              ringCount,
		"CAPACITY":           capacity,
		"NAME_SLOTS":         nameSlots,
		"TEXT_PART":          textPart,
		"TEXT":               kindText,
		"PREEMPTED":          preempted,
		"SAMPLE_UNTIL_SHIFT": sampleUntilShift,

		"LAUNCH":       uint64(calls.Launch),
		"GRAPH_LAUNCH": uint64(calls.GraphLaunch),
		"COPY":         uint64(calls.Copy),
		"MEMSET":       uint64(calls.Memset),
		"ALLOC":        uint64(calls.Alloc),
		"FREE":         uint64(calls.Free),
		"SYNC_DEVICE":  uint64(calls.SyncDevice),
		"SYNC_STREAM":  uint64(calls.SyncStream),
		"SYNC_EVENT":   uint64(calls.SyncEvent),
		"QUERY":        uint64(calls.Query),
		"RANGE_BEGIN":  uint64(calls.RangeBegin),
		"RANGE_END":    uint64(calls.RangeEnd),
		"MARK":         uint64(calls.Mark),

		"ASYNC":     uint64(calls.Async),
		"TO_DEVICE": uint64(calls.ToDevice),
		"TO_HOST":   uint64(calls.ToHost),
		"PAGEABLE":  uint64(calls.Pageable),
		"PINNED":    uint64(calls.Pinned),
		"CAPTURED":  uint64(calls.Captured),
		"NOT_READY": uint64(calls.NotReady),
		"FAILED":    uint64(calls.Refused),
	}
	addLayout[record](want, "record",
		"start end bytes object cpu cpu_before device_ms dropped kind flags held api name")
	addLayout[ring](want, "ring", "token written ready dropped read pid tid thread_name command records")
	addLayout[directory](want, "directory",
		"token stopped sample_until segments claimed ringless_calls nvtx_yielded unwatched")

	program := "#include <stddef.h>\n#include \"shared.h\"\nint main(void) {\n"
	expressions := slices.Sorted(maps.Keys(want))
	for _, expression := range expressions {
		program += fmt.Sprintf("printf(\"%%llu\\n\", (unsigned long long)(%s));\n", expression)
	}
	printed := strings.NewReader(output(t, exec.Command(compile(t, program+"}", "-Ic"))))
	got := map[string]uint64{}
	for _, expression := range expressions {
		var value uint64
		_, err := fmt.Fscan(printed, &value)
		must(t, err)
		got[expression] = value
	}
	equal(t, got, want)
}

// addLayout adds the size of a structure, and the offset and size of its members. A member's name in Go is that
// in C, but for case and underscores.
func addLayout[T any](want map[string]uint64, structure, members string) {
	goType := reflect.TypeFor[T]()
	want[fmt.Sprintf("sizeof(struct %s)", structure)] = uint64(goType.Size())
	for member := range strings.FieldsSeq(members) {
		field, found := goType.FieldByNameFunc(func(name string) bool {
			return strings.EqualFold(name, strings.ReplaceAll(member, "_", ""))
		})
		if !found {
			panic("Go has no field for " + member)
		}
		offset := field.Offset
		if len(field.Index) > 1 { // it is in an embedded structure
			offset += goType.Field(field.Index[0]).Offset
		}
		want[fmt.Sprintf("offsetof(struct %s, %s)", structure, member)] = uint64(offset)
		want[fmt.Sprintf("sizeof(((struct %s*)0)->%s)", structure, member)] = uint64(field.Type.Size())
	}
}
