package record

import (
	"fmt"
	"reflect"
	"sync"
)

//msgp:ignore limit limitedField LimitError

// A limit bounds one field of a batch.
type limit struct {
	entries int // of a list or a map
	bytes   int // of a text, or of each text in a list or a map
}

// The lengths of texts, in bytes. What readers keep many of is short.
const (
	wordBytes     = 64
	nameBytes     = 256
	lineBytes     = 1 << 10
	sentenceBytes = 4 << 10
	// pageBytes is twice the longest argument that Linux passes to a program. It is for what a run has once.
	pageBytes = 256 << 10
)

// mostEntries is the longest list of any kind. The generated decoder is given the same number in batch.go.
const mostEntries = 1 << 16

// limits has every text, list and map of a batch, by type and field. [Stream] fits batches to them, and readers refuse
// a batch that passes one. A limit may never be lowered, since stored runs must still open.
var limits = map[string]limit{
	"Batch.Run":       {bytes: wordBytes},
	"Batch.Kind":      {bytes: wordBytes},
	"Batch.Telemetry": {entries: 1024},
	"Batch.Evidence":  {entries: mostEntries},

	"Standing.Cause":     {bytes: wordBytes},
	"Standing.Series":    {bytes: sentenceBytes},
	"Standing.Chains":    {entries: MaxChainStandings},
	"ChainStanding.Name": {bytes: lineBytes},
	"ChainStanding.Hop":  {bytes: nameBytes},

	"Standing.LastCauses": {entries: MaxLastCauses},
	"LastCause.Cause":     {bytes: wordBytes},
	"SeriesStanding.Name": {bytes: sentenceBytes},

	"Note.Text":      {bytes: 4 * sentenceBytes},
	"Tally.Doubts":   {entries: 1024},
	"Tally.Calls":    {entries: 64, bytes: wordBytes},
	"End.Error":      {bytes: pageBytes},
	"End.Released":   {bytes: sentenceBytes},
	"Program.Signal": {bytes: wordBytes},
	"Program.Uncut":  {entries: MaxSeries},
	"UncutWork.Name": {bytes: nameBytes},
	"Program.Doubts": {entries: 1024},
	"Doubt.ID":       {bytes: wordBytes},
	"Doubt.Text":     {bytes: 2 * sentenceBytes}, // That of a standing may be made of a series' whole name.
	"Doubt.Next":     {bytes: sentenceBytes},

	"Readings.Name":       {bytes: nameBytes},
	"Readings.Unit":       {bytes: nameBytes},
	"Readings.AtUS":       {entries: mostEntries},
	"Readings.Values":     {entries: mostEntries},
	"Evidence.Counts":     {entries: 64, bytes: wordBytes},
	"Evidence.Busiest":    {entries: 16, bytes: nameBytes},
	"Evidence.GPUClients": {entries: 16, bytes: nameBytes},

	"Series.Name":       {bytes: sentenceBytes},
	"Series.Cut":        {bytes: sentenceBytes},
	"Series.Doubts":     {entries: 16},
	"Series.Notes":      {entries: 16, bytes: sentenceBytes},
	"Series.Findings":   {entries: 32},
	"Series.Examples":   {entries: 16},
	"Finding.ID":        {bytes: wordBytes},
	"Finding.Title":     {bytes: nameBytes},
	"Finding.Call":      {bytes: nameBytes},
	"Finding.Kernel":    {bytes: lineBytes},
	"Finding.CostMeans": {bytes: lineBytes},
	"Finding.Change":    {bytes: sentenceBytes},
	"Example.Calls":     {entries: 1024},
	"Call.API":          {bytes: nameBytes},
	"Call.Name":         {bytes: lineBytes},

	"Series.Owner": {bytes: sentenceBytes},
	"Chain.Name":   {bytes: lineBytes},
	"Chain.From":   {bytes: nameBytes},
	"Chain.To":     {bytes: nameBytes},
	"Chain.Hops":   {entries: MaxHops},
	"Chain.Doubts": {entries: 16},
	"Hop.Name":     {bytes: nameBytes},
	"Hop.Input":    {bytes: nameBytes},
	"Hop.Output":   {bytes: nameBytes},

	"Budgets.Series":     {entries: MaxSeries},
	"Budgets.Chains":     {entries: MaxChains},
	"SeriesBudget.Name":  {bytes: nameBytes},
	"SeriesBudget.Frame": {bytes: nameBytes},
	"ChainBudget.Name":   {bytes: nameBytes},
	"ChainBudget.From":   {bytes: nameBytes},
	"ChainBudget.To":     {bytes: nameBytes},

	"Manifest.Command":    {bytes: wordBytes},
	"Manifest.Version":    {bytes: nameBytes},
	"Manifest.Boundary":   {bytes: pageBytes},
	"Manifest.Started":    {bytes: wordBytes},
	"Manifest.Backend":    {bytes: wordBytes},
	"Manifest.Work":       {bytes: wordBytes},
	"Manifest.Pace":       {bytes: wordBytes},
	"Manifest.DeviceTime": {bytes: wordBytes},
	"Manifest.Clocks":     {entries: 1024, bytes: sentenceBytes},
	"Manifest.Labels":     {entries: 64, bytes: nameBytes},
	"Manifest.Notes":      {entries: 4096, bytes: pageBytes},
	"Excerpt.Of":          {bytes: wordBytes},
	"Strategy.Memory":     {bytes: wordBytes},
	"Strategy.Submit":     {bytes: wordBytes},
	"Strategy.Wait":       {bytes: wordBytes},
	"Strategy.Sched":      {bytes: wordBytes},
	"Input.Format":        {bytes: wordBytes},
	"Input.Name":          {bytes: pageBytes},
	"Input.SHA256":        {bytes: nameBytes},
	"GPU.Name":            {bytes: lineBytes},
	"GPU.Capability":      {bytes: wordBytes},
	"GPU.CUDA":            {bytes: wordBytes},
	"GPU.Driver":          {bytes: lineBytes},
	"Host.Name":           {bytes: lineBytes},
	"Host.Serial":         {bytes: lineBytes},
	"Host.BootID":         {bytes: lineBytes},
	"Host.OS":             {bytes: lineBytes},
	"Host.Kernel":         {bytes: lineBytes},
	"Host.Arch":           {bytes: wordBytes},
	"Host.CPU":            {bytes: lineBytes},
	"Board.Model":         {bytes: lineBytes},
	"Board.Family":        {bytes: lineBytes},
	"Board.L4T":           {bytes: lineBytes},
	"Board.JetPack":       {bytes: lineBytes},
	"Board.PowerMode":     {bytes: lineBytes},
	"Profile.Name":        {bytes: sentenceBytes},
	"Profile.TOML":        {bytes: pageBytes},
	"Profile.Requests":    {entries: 1024},
	"Request.Clock":       {bytes: nameBytes},
	"Watch.Frame":         {bytes: pageBytes},
	"Watch.User":          {bytes: lineBytes},
	"Sweep.Profiles":      {entries: 256},
	"Sweep.Order":         {entries: mostEntries},
	"Search.GPUMHz":       {entries: 1024},
	"Search.EMCMHz":       {entries: 1024},
	"Search.CPUMHz":       {entries: 1024},
	"Trial.Stage":         {bytes: sentenceBytes},
	"Probe.Cases":         {entries: 1024},
	"Probe.Skipped":       {entries: 1024},
	"Case.Section":        {bytes: wordBytes},
	"Case.Name":           {bytes: nameBytes},
	"Case.Group":          {bytes: nameBytes},
	"Case.Role":           {bytes: wordBytes},
	"Skipped.Section":     {bytes: wordBytes},
	"Skipped.Name":        {bytes: nameBytes},
	"Skipped.Reason":      {bytes: pageBytes},
}

// A limitedField is a field of a struct that has a limit, or may lead to one that has.
type limitedField struct {
	index int
	name  string // its key in [limits]
	limit
}

// limitedFields returns them for each struct in a batch. One of columns has none.
var limitedFields = sync.OnceValue(func() map[reflect.Type][]limitedField {
	all := map[reflect.Type][]limitedField{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			visit(t.Elem())
			return
		}
		if _, seen := all[t]; seen || t.Kind() != reflect.Struct || needsNoLimits(t) {
			return
		}
		all[t] = nil
		for i := range t.NumField() {
			field := t.Field(i)
			name := t.Name() + "." + field.Name
			own, limited := limits[name]
			if kind := field.Type.Kind(); limited || kind == reflect.Pointer || kind == reflect.Struct {
				all[t] = append(all[t], limitedField{index: i, name: name, limit: own})
			}
			visit(field.Type)
		}
	}
	visit(reflect.TypeFor[Batch]())
	return all
})

// needsNoLimits reports whether a type is one of columns, whose decoder checks it, or is never stored.
func needsNoLimits(t reflect.Type) bool {
	return t == reflect.TypeFor[Columns]() || t == reflect.TypeFor[Messages]() || t == reflect.TypeFor[View]()
}

// A LimitError says which text or list of a batch is longer than jetlag writes it. It is an [ErrBadBatch].
type LimitError struct {
	field, unit  string
	length, most int
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("a batch is past a limit: %s has %d %s, and jetlag writes at most %d",
		e.field, e.length, e.unit, e.most)
}

func (e *LimitError) Unwrap() error { return ErrBadBatch }

// checkLimits returns the first limit that a batch passes, as a [LimitError].
func (b *Batch) checkLimits() error { return limitedField{}.check(reflect.ValueOf(b)) }

// check takes the field's value, or a part of that.
func (f limitedField) check(v reflect.Value) error {
	switch v.Kind() {
	case reflect.String:
		if v.Len() > f.bytes {
			return &LimitError{field: f.name, unit: "bytes", length: v.Len(), most: f.bytes}
		}
	case reflect.Pointer:
		return f.check(v.Elem())
	case reflect.Struct:
		for _, inner := range limitedFields()[v.Type()] {
			if err := inner.check(v.Field(inner.index)); err != nil {
				return err
			}
		}
	case reflect.Slice, reflect.Map:
		return f.checkEntries(v)
	}
	return nil
}

func (f limitedField) checkEntries(v reflect.Value) error {
	if v.Len() > f.entries {
		return &LimitError{field: f.name, unit: "entries", length: v.Len(), most: f.entries}
	}
	if v.Kind() == reflect.Slice {
		if kind := v.Type().Elem().Kind(); kind == reflect.Int64 || kind == reflect.Float64 {
			return nil // Numbers have no limits.
		}
		for i := range v.Len() {
			if err := f.check(v.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}
	for entry := v.MapRange(); entry.Next(); {
		if err := f.check(entry.Key()); err != nil {
			return err
		}
		if err := f.check(entry.Value()); err != nil {
			return err
		}
	}
	return nil
}
