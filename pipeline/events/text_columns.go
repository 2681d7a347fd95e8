package events

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The roles that a column can have.
const (
	roleT = iota
	roleX
	roleY
	roleP
	roles // their number
)

var roleNames = [roles]string{"time", "x", "y", "polarity"}

// order holds the column of each role.
type order [roles]int

func (o order) last() int { return slices.Max(o[:]) }

// String spells the order as --columns takes it.
func (o order) String() string {
	names := slices.Repeat([]string{"_"}, o.last()+1)
	for role, column := range o {
		names[column] = roleNames[role][:1]
	}
	return strings.Join(names, ",")
}

// columnNames is what a list of names says about the columns.
type columnNames struct {
	order   order
	uses    [roles]int // how many columns claim each role
	all     []string
	unit    timeUnit
	hasUnit bool
	sides   [roles]string // what follows the @ in Faery's names, such as x@1280
}

// size returns the size that the names state, as "WxH", or "".
func (c columnNames) size() string { return joinSides(c.sides[roleX], c.sides[roleY]) }

var (
	timeName = regexp.MustCompile(`^(?:events?[ _.-]*)?(?:time[ _-]?stamps?|times?|stamps?|ts|t)` +
		`[ _./(\[{:-]*(?:(?:in[ _])?(` + unitPattern + `))?[ )\]}]*$`)
	otherName = regexp.MustCompile(`^(?:events?|pixel|pos|position|coord|addr)?` +
		`(?:([xy])(?:s|px|pix|pixels?|pos|position|coord|coordinate|addr|address)?` +
		`|ps?|pol|polarity|polarities|on|onoff|sign)$`)
	remarks = regexp.MustCompile(`[(\[].*[)\]]|[ _./-]`)
)

func parseColumnNames(names []string) columnNames {
	c := columnNames{all: names}
	for column, name := range names {
		name, side, _ := strings.Cut(strings.TrimSpace(normalize(name)), "@")
		role, ok := roleOf(name)
		if !ok {
			continue
		}
		if role == roleT {
			c.unit, c.hasUnit = parseUnit(timeName.FindStringSubmatch(name)[1])
		}
		c.order[role] = column
		c.uses[role]++
		c.sides[role] = side
	}
	return c
}

// roleOf returns the role that a column's normalized name claims, if it claims one.
func roleOf(name string) (role int, ok bool) {
	if timeName.MatchString(name) {
		return roleT, true
	}
	match := otherName.FindStringSubmatch(remarks.ReplaceAllString(name, ""))
	if match == nil {
		return 0, false
	}
	switch match[1] {
	case "x":
		return roleX, true
	case "y":
		return roleY, true
	}
	return roleP, true
}

// signs lists the spellings of the three characters beyond ASCII that mean something in a header. The single bytes are
// those of Windows-1252.
var signs = strings.NewReplacer(
	"\u00b5", "u", "\u03bc", "u", "\u039c", "u", "\xb5s", "us", "\xb5S", "us", // micro
	"\u00a0", " ", "\xa0", " ", // a no-break space
	"\xd7", "×", // as in 640×480
)

// normalize puts a name or a remark in the form that the patterns match: lower case, and one spelling of each sign.
func normalize(text string) string { return strings.ToLower(signs.Replace(text)) }

// named counts the roles that some column claims.
func (c columnNames) named() int {
	n := 0
	for _, uses := range c.uses {
		n += min(uses, 1)
	}
	return n
}

// validate fails unless exactly one column claims each role.
func (c columnNames) validate() error {
	for role, uses := range c.uses {
		switch {
		case uses == 0:
			return fmt.Errorf("names no %s column", roleNames[role])
		case uses > 1:
			return fmt.Errorf("names %d %s columns", uses, roleNames[role])
		}
	}
	return nil
}

func parseColumnsFlag(list string) (columnNames, error) {
	c := parseColumnNames(strings.Split(list, ","))
	if err := c.validate(); err != nil {
		return c, fmt.Errorf("--columns %s %w; list t, x, y and p in the file's order, with _ for any other column",
			quote(list), err)
	}
	return c, nil
}

// usualOrders are those of files that do not name their columns. The first is the rule in text
// with spaces.
var usualOrders = []order{
	{roleT: 0, roleX: 1, roleY: 2, roleP: 3},
	{roleX: 0, roleY: 1, roleP: 2, roleT: 3},
	{roleX: 0, roleY: 1, roleT: 2, roleP: 3},
}

// fittingOrders returns the usual orders that the values in rows allow.
func fittingOrders(rows []sampleRow) []order {
	// Rows that suit no order are left out here. They are reported, by line, when they are read.
	sound := slices.DeleteFunc(slices.Clone(rows), func(row sampleRow) bool {
		return !slices.ContainsFunc(usualOrders, func(o order) bool { return o.suits(row.fields) })
	})
	if len(sound) <= len(rows)/2 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(usualOrders), func(o order) bool { return !o.fits(sound) })
}

// fits reports whether nearly all rows suit the order. Times that are small enough to be coordinates must also
// hardly ever fall.
func (o order) fits(rows []sampleRow) bool {
	var unsuited, falls, notCoordinates int
	var last uint16
	for _, row := range rows {
		if !o.suits(row.fields) {
			unsuited++
			continue
		}
		t, ok := parseCoordinate(row.fields[o[roleT]])
		if !ok {
			notCoordinates++
			continue
		}
		if t < last {
			falls++
		}
		last = t
	}
	few := len(rows) / 20
	return unsuited <= few && (notCoordinates > few || falls <= few)
}

// suits reports whether each of a row's values is valid for the role that the order gives it.
func (o order) suits(fields [][]byte) bool {
	if len(fields) <= o.last() {
		return false
	}
	_, okT := parseNumber(fields[o[roleT]])
	_, okX := parseCoordinate(fields[o[roleX]])
	_, okY := parseCoordinate(fields[o[roleY]])
	_, okP := parsePolarity(fields[o[roleP]])
	return okT && okX && okY && okP
}
