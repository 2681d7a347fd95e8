package tegra

import (
	"regexp"
	"strconv"
	"strings"
)

// bound is a line of a power mode, such as "CPU_A57 MAX_FREQ 918000".
type bound struct {
	param string
	core  int // whose cpufreq files the parameter names, or noCore
	upper bool
	value int64 // in the unit of those files
}

const noCore = -1

var cpufreqPath = regexp.MustCompile(`/cpu(\d{1,4})/cpufreq/|/cpufreq/policy(\d{1,4})/`)

// parseMode finds one mode in nvpmodel.conf, and skips the lines that it does not understand.
func parseMode(conf string, id int) (name string, bounds []bound) {
	cores := map[string]int{}
	var param string // whose PARAM block this is
	var inMode bool
	for line := range strings.Lines(trim(conf)) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		fields := strings.Fields(strings.Trim(line, "<>"))
		switch {
		case len(fields) == 0:
		case line[0] == '<':
			number, err := strconv.Atoi(attribute(fields, "ID"))
			param, inMode = "", fields[0] == "POWER_MODEL" && err == nil && number == id
			if inMode {
				name = attribute(fields, "NAME")
			} else if fields[0] == "PARAM" {
				param = attribute(fields, "NAME")
			}
		case param != "":
			if match := cpufreqPath.FindStringSubmatch(line); match != nil {
				cores[param], _ = strconv.Atoi(match[1] + match[2])
			}
		case inMode && len(fields) == 3 && (fields[1] == "MIN_FREQ" || fields[1] == "MAX_FREQ"):
			core, isCPU := cores[fields[0]]
			if !isCPU {
				core = noCore
			}
			if value, err := strconv.ParseInt(fields[2], 10, 64); err == nil {
				bounds = append(bounds, bound{fields[0], core, fields[1] == "MAX_FREQ", value})
			}
		}
	}
	return name, bounds
}

// attribute returns the value of KEY=VALUE among a block heading's fields.
func attribute(fields []string, key string) string {
	for _, field := range fields {
		if value, ok := strings.CutPrefix(field, key+"="); ok {
			return value
		}
	}
	return ""
}
