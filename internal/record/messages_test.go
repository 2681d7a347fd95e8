package record

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestMessagesComeBackAsTheyWere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	span := func() time.Duration { return time.Duration(random.IntN(1e6)) * time.Microsecond }
	batch := Messages{Chain: 1, UnitNS: int64(time.Microsecond)}
	var want []Message
	var start time.Duration
	for i := range int64(200) {
		start += span()
		m := Message{Index: 7 + i, Start: start, Age: NotMeasured, Missing: i % 3}
		if i%2 == 0 {
			m.Age = span()
		}
		for range 1 + random.IntN(5) {
			m.Passages = append(m.Passages, Passage{random.IntN(MaxHops), span(), span(), span()})
		}
		batch.Append(&m)
		want = append(want, m)
	}
	encoded, _ := batch.MarshalMsg(nil)
	var read Messages
	if _, err := read.UnmarshalMsg(encoded); err != nil || read.check() != nil {
		t.Fatal(err, read.check())
	}
	var got []Message
	for m := range read.All() {
		got = append(got, *m)
		got[len(got)-1].Passages = slices.Clone(m.Passages)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzMessages(f *testing.F) {
	batch := Messages{Chain: 1, UnitNS: 100}
	batch.Append(&Message{Start: time.Second, Passages: []Passage{{1, 200, 300, 400}}})
	seed, _ := batch.MarshalMsg(nil)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var read Messages
		if _, err := read.UnmarshalMsg(data); err != nil || read.check() != nil {
			return
		}
		for m := range read.All() {
			if m.Start < 0 || m.Latency() < 0 {
				t.Errorf("%+v", m)
			}
		}
	})
}

func TestWhichEntryOfTheBudgetsHolds(t *testing.T) {
	b := &Budgets{Series: []SeriesBudget{
		{Name: "*/left/*"}, {Name: "det*r"}, {Name: "detector"}, {Name: "/detector:/a"},
	}}
	for _, c := range [][3]string{
		{"/detector:/a", "/detector", "/detector:/a"},
		{"/detector:/b", "/detector", "detector"},
		{"/determiner", "/determiner", "det*r"},
		{"/cam/left/node", "", "*/left/*"},
		{"detectors", "detectors", ""},
	} {
		var got string
		if entry := b.For(c[0], c[1]); entry != nil {
			got = entry.Name
		}
		if got != c[2] {
			t.Errorf("%q has the entry %q, want %q", c[0], got, c[2])
		}
	}
}
