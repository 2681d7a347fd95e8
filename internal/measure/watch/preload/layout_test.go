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
	runfile "jetlag/internal/record"
)

// The C compiler works out each expression from c/shared.h, and Go must have the same value.
func TestLayoutAgreesWithC(t *testing.T) {
	want := map[string]uint64{
		"MAGIC":              magic,
		"LAYOUT_VERSION":     layoutVersion,
		"MOST_PROCESSES":     mostProcesses,
		"MOST_RINGS":         mostRings,
		"CAPACITY":           capacity,
		"NAME_SLOTS":         nameSlots,
		"TEXT_PART":          textPart,
		"MOST_ENTITIES":      mostEntities,
		"ENDPOINT":           kindEndpoint,
		"LOSS":               kindLoss,
		"CONTEXT":            kindContext,
		"TEXT":               kindText,
		"FAULTED":            faulted,
		"PREEMPTED":          preempted,
		"FATE_LEFT":          fateLeft,
		"NO_FILE":            noFile,
		"PROCESS_FILE":       kindProcessFile,
		"RING_FILE":          kindRingFile,
		"FATE_ENDED":         fateEnded,
		"FATE_REPLACED":      fateReplaced,
		"SAMPLE_UNTIL_SHIFT": sampleUntilShift,

		"AFTER_SLEEP":  uint64(calls.AfterSleep),
		"SLEEPING":     uint64(calls.Sleeping),
		"POLLING":      uint64(calls.Polling),
		"VIGIL":        uint64(calls.Vigil),
		"RESTLESS":     uint64(calls.Restless),
		"ANONYMOUS":    uint64(calls.Anonymous),
		"LAST":         uint64(calls.Last),
		"MOST_SPELLS":  mostSpells,
		"SPELL_UNUSED": spellUnused,
		"SPELL_BUSY":   spellBusy,
		"SPELL_HELD":   spellHeld,
		"SPELL_PAUSED": spellPaused,
		"SPELL_ENDED":  spellEnded,
		"SPELL_FRAMED": spellFramed,
		"SPELL_PHASES": spellPhases,

		"ROS_UNKNOWN":   rosUnknown,
		"ROS_UNTRACED":  rosUntraced,
		"ROS_TOO_MANY":  rosTooMany,
		"ROS_NESTED":    rosNested,
		"ROS_SUSPENDED": rosSuspended,

		"ON_SLEEP":  uint64(runfile.BlockedSleep),
		"ON_LOCK":   uint64(runfile.BlockedLock),
		"ON_SIGNAL": uint64(runfile.BlockedSignal),
		"ON_READ":   uint64(runfile.BlockedRead),
		"ON_WRITE":  uint64(runfile.BlockedWrite),
		"ON_DISK":   uint64(runfile.BlockedDisk),
		"ON_JOIN":   uint64(runfile.BlockedJoin),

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
		"EXTERNAL":     uint64(calls.External),
		"RECORD_EVENT": uint64(calls.RecordEvent),
		"WAIT_EVENT":   uint64(calls.WaitEvent),
		"HOST_FUNC":    uint64(calls.HostFunc),
		"NEW_STREAM":   uint64(calls.NewStream),
		"BLOCK":        uint64(calls.Block),
		"CALLBACK":     uint64(calls.Callback),
		"STAMP":        uint64(calls.Stamp),
		"STAMPED":      uint64(calls.Stamped),
		"INVOKE":       uint64(calls.Invoke),
		"RETURN":       uint64(calls.Return),
		"PUBLISH":      uint64(calls.Publish),
		"DELIVER":      uint64(calls.Deliver),
		"BIRTH":        uint64(calls.Birth),
		"EXIT":         uint64(calls.Exit),

		"ASYNC":        uint64(calls.Async),
		"TO_DEVICE":    uint64(calls.ToDevice),
		"TO_HOST":      uint64(calls.ToHost),
		"PAGEABLE":     uint64(calls.Pageable),
		"PINNED":       uint64(calls.Pinned),
		"CAPTURED":     uint64(calls.Captured),
		"NOT_READY":    uint64(calls.NotReady),
		"FAILED":       uint64(calls.Refused),
		"OF_EVENT":     uint64(calls.OfEvent),
		"NON_BLOCKING": uint64(calls.NonBlocking),
		"IMMEDIATE":    uint64(calls.Immediate),
		"REPLY":        uint64(calls.Reply),
	}
	addLayout[header](want, "header", "magic version")
	addLayout[record](want, "record",
		"start end amount object stream cpu cpu_before device_ms kind on flags held api name")
	addLayout[ring](want, "ring", "written ready dropped writing read wait_number wait_context wait records")
	addLayout[processFile](want, "process",
		"header pid life cuda fate joined_at unrecorded lost_calls troubles command folder program functions "+
			"spells_taken spells")
	addLayout[spell](want, "spell", "state thread giver site aside flags given_at start end chores")
	addLayout[life](want, "life", "pid pid_namespace fate")
	addLayout[troubles](want, "troubles", "nvtx_yielded ros unwatched ros_distribution")
	addLayout[family](want, "family", "header lost_calls lives")
	addLayout[control](want, "control", "header id stopped stamps sample_until")
	addLayout[handover](want, "handover", "header process kind")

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
