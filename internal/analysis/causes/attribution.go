package causes

// An Attribution gives the cause of a series' or a chain's misses, from one frame until the next attribution.
type Attribution struct {
	Series, Chain int // One of these is zero. In a plain run both are.
	Frame         int64
	// Idle says that it is about the periods before that frame, and nothing else.
	Idle  bool
	Cause string
	Hop   int // its place in the chain's description
}

// Attribute has each incident told to a function, in the order of its own series or chain. It must come before the
// first batch. A diagnosis tells those that are still pending, so only one may be asked for.
func (a *Analyzer) Attribute(to func(Attribution)) { a.attribute = to }
