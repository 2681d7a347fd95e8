package tegra

import (
	"regexp"
	"strconv"
	"strings"
)

// bound is a line of a power mode, such as "CPU_A57 MAX_FREQ 918000".
type bound struct {
	parameter
	upper bool
	value int64 // in the unit of the parameter's files
}

// parameter is what a PARAM block tells of a clock.
type parameter struct {
	name     string
	isCPU    bool
	core     int
	hasTable bool // nvpmodel then takes the step nearest to each bound
}

var cpufreqPath = regexp.MustCompile(`/cpu(\d{1,4})/cpufreq/|/cpufreq/policy(\d{1,4})/`)

// parseMode finds one mode in nvpmodel.conf, and skips the lines that it does not understand.
func parseMode(conf string, id int) (name string, bounds []bound) {
	params := map[string]parameter{}
	var block string // the name of the PARAM block that the line is in
	var inMode bool
	for line := range strings.Lines(trim(conf)) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		fields := strings.Fields(strings.Trim(line, "<>"))
		switch {
		case len(fields) == 0:
		case line[0] == '<':
			number, err := strconv.Atoi(attribute(fields, "ID"))
			block = ""
			inMode = fields[0] == "POWER_MODEL" && err == nil && number == id
			if inMode {
				name = attribute(fields, "NAME")
			} else if fields[0] == "PARAM" {
				block = attribute(fields, "NAME")
			}
		case block != "":
			param := params[block]
			param.hasTable = param.hasTable || strings.HasPrefix(line, "FREQ_TABLE")
			if match := cpufreqPath.FindStringSubmatch(line); match != nil {
				param.isCPU = true
				param.core, _ = strconv.Atoi(match[1] + match[2])
			}
			params[block] = param
		case inMode && len(fields) == 3 && (fields[1] == "MIN_FREQ" || fields[1] == "MAX_FREQ"):
			param := params[fields[0]]
			param.name = fields[0]
			if value, err := strconv.ParseInt(fields[2], 10, 64); err == nil {
				bounds = append(bounds, bound{parameter: param, upper: fields[1] == "MAX_FREQ", value: value})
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
