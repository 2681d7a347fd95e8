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

// modeBlock is a POWER_MODEL of nvpmodel.conf.
type modeBlock struct {
	id     int
	name   string
	bounds []bound
	others map[string]string // the lines that are no bounds, joined for each parameter
}

// parseModes reads the modes in nvpmodel.conf, and skips the lines that it does not understand.
func parseModes(conf string) (modes []*modeBlock) {
	params := map[string]parameter{}
	var block string    // the name of the PARAM block that the line is in
	var mode *modeBlock // or else the mode that it is in
	for line := range strings.Lines(trim(conf)) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		fields := strings.Fields(strings.Trim(line, "<>"))
		switch {
		case len(fields) == 0:
		case line[0] == '<':
			number, err := strconv.Atoi(attribute(fields, "ID"))
			block = ""
			mode = nil
			if fields[0] == "POWER_MODEL" && err == nil {
				mode = &modeBlock{id: number, name: attribute(fields, "NAME"), others: map[string]string{}}
				modes = append(modes, mode)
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
		case mode == nil || len(fields) != 3:
		case fields[1] == "MIN_FREQ" || fields[1] == "MAX_FREQ":
			param := params[fields[0]]
			param.name = fields[0]
			if value, err := strconv.ParseInt(fields[2], 10, 64); err == nil {
				mode.bounds = append(mode.bounds, bound{parameter: param, upper: fields[1] == "MAX_FREQ", value: value})
			}
		default:
			mode.others[fields[0]] += fields[1] + "=" + fields[2] + " "
		}
	}
	return modes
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
