package rosrobot

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

// Budgets returns a budgets file with the robot's chain.
func Budgets(budget time.Duration) string {
	return fmt.Sprintf(`version = 1
[[chain]]
name = "camera-to-command"
from = "/camera/image_raw"
to = "/cmd_vel"
budget = %q
`, budget)
}

// Compared is an image of the account, with what jetlag recorded of it.
type Compared struct {
	Message
	Linked bool
	// Wrong says that jetlag has it leave some node at a time when that node was not publishing it.
	Wrong     bool
	Measured  time.Duration
	ChargedTo Node // if jetlag took it for a miss
}

// recorded is the robot's chain in a run file.
type recorded struct {
	origin, unit time.Duration
	chain        record.Chain
	messages     []*record.Message
	charged      map[int64]int // the hop of each miss, by its index
}

func readChain(file string) (*recorded, error) {
	const id = 1 // The chains of the budgets file come first.
	r := &recorded{charged: map[int64]int{}}
	var analyzer analysis.Analyzer
	analyzer.Attribute(func(a causes.Attribution) {
		if a.Chain == id {
			r.charged[a.Frame] = a.Hop
		}
	})
	err := record.ReadFile(file, func(b *record.Batch) {
		analyzer.Add(b)
		switch {
		case b.Manifest != nil:
			r.origin = time.Duration(b.Manifest.OriginNS)
		case b.Chain != nil && b.Chain.ID == id:
			r.chain = *b.Chain
		case b.Messages != nil && b.Messages.Chain == id:
			r.unit = time.Duration(b.Messages.UnitNS)
			for m := range b.Messages.All() {
				r.messages = append(r.messages, m.Clone())
			}
		}
	})
	if err != nil {
		return nil, err
	}
	analyzer.Summary() // It charges the last misses.
	return r, nil
}

// Compare sets each image beside the run file of a jetlag that had [Budgets]. No margin of time enters into it: each
// hop must end between the node's note that it would publish the image's number, and the end of that callback.
func (a Account) Compare(file string) ([]Compared, error) {
	r, err := readChain(file)
	if err != nil {
		return nil, err
	}
	var all []Compared
	for _, m := range a.Messages() {
		all = append(all, Compared{Message: m})
	}
	publishes := a.firstPublishes()
	for _, m := range r.messages {
		at := r.origin + m.Start
		i := sort.Search(len(all), func(i int) bool { return all[i].Published > at+r.unit }) - 1
		if i < 0 {
			return nil, fmt.Errorf("message %d began before the first image", m.Index)
		}
		c := &all[i]
		way := []Node{Camera}
		c.Wrong = c.Linked || !publishes[numbered{Camera, c.Number}].holds(at, r.unit)
		for _, p := range m.Passages {
			at += p.Length()
			way = append(way, r.nodeAt(p.Hop))
			c.Wrong = c.Wrong || !publishes[numbered{r.nodeAt(p.Hop), c.Number}].holds(at, r.unit)
		}
		c.Wrong = c.Wrong || !slices.Equal(way, []Node{Camera, Detector, Planner, Controller})
		c.Linked = true
		c.Measured = m.Latency()
		if hop, missed := r.charged[m.Index]; missed {
			c.ChargedTo = r.nodeAt(hop)
		}
	}
	return all, nil
}

func (r *recorded) nodeAt(hop int) Node { return Node(r.chain.HopAt(hop).Name[len("/"):]) }

type numbered struct {
	node   Node
	number int
}

type span struct{ from, to time.Duration }

// holds allows for the rounding of a start and of a latency.
func (s span) holds(at, unit time.Duration) bool { return s.from-unit <= at && at <= s.to+unit }

func (a Account) firstPublishes() map[numbered]span {
	spans := map[numbered]span{}
	for _, e := range a {
		key := numbered{e.Node, e.Number}
		s, began := spans[key]
		if e.Kind == Publish && !began {
			spans[key] = span{from: e.Time}
		}
		if (e.Kind == End || e.Kind == TickEnd) && began && s.to == 0 {
			spans[key] = span{s.from, e.Time}
		}
	}
	return spans
}
