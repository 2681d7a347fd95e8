package cut

import (
	"math/bits"

	"jetlag/internal/measure/watch/calls"
)

// token is a call as far as patterns go: sizes and addresses vary from frame to frame, and are left out.
type token uint16

const (
	noToken token = iota
	anyWait
	upload
	download
	otherCopy
	memset
	alloc
	free
	syncDevice
	syncStream
	syncEvent
	query
	captured
	inert       // it failed, or found work not ready
	anyGraph    // from here on, launches
	firstKernel // from here on, a kernel or graph each
	tokenCount  = 512
)

var plainTokens = [...]token{
	calls.Copy: otherCopy, calls.Memset: memset, calls.Alloc: alloc, calls.Free: free,
	calls.SyncDevice: syncDevice, calls.SyncStream: syncStream, calls.SyncEvent: syncEvent, calls.Query: query,
}

var tokenWords = [firstKernel]string{
	anyWait: "wait", upload: "copy to the device", download: "copy to the host", otherCopy: "copy on the device",
	memset: "memset", alloc: "allocation", free: "free", syncDevice: "device synchronize",
	syncStream: "stream synchronize", syncEvent: "event synchronize", query: "successful poll",
	captured: "captured call", inert: "call without effect", anyGraph: "graph launch",
}

type tokenSet [tokenCount / 64]uint64

func (s *tokenSet) add(t token)      { s[t/64] |= 1 << (t % 64) }
func (s *tokenSet) has(t token) bool { return s[t/64]&(1<<(t%64)) != 0 }

func (s *tokenSet) merge(other *tokenSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s *tokenSet) shared(other *tokenSet) (n int) {
	for i := range s {
		n += bits.OnesCount64(s[i] & other[i])
	}
	return n
}

func (s *tokenSet) size() int { return s.shared(s) }

func (s *tokenSet) kernels() tokenSet {
	kernels := *s
	kernels[0] &^= 1<<anyGraph - 1
	return kernels
}

func (s *tokenSet) all(yield func(token) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(token(i*64 + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// vocabulary numbers a thread's kernels in the order in which it first launches them.
// When the numbers run out, the oldest is used again.
type vocabulary struct {
	tokens  map[uint64]token
	kernels []kernel
	next    int
}

type kernel struct {
	key    uint64
	name   string
	chosen bool // by the rule
}

func (v *vocabulary) token(c *calls.Call, rule *Rule) token {
	switch {
	case c.Has(calls.Captured):
		return captured
	case c.Has(calls.Refused | calls.NotReady):
		return inert
	case c.Kind == calls.Copy && c.Has(calls.ToHost):
		return download
	case c.Kind == calls.Copy && c.Has(calls.ToDevice):
		return upload
	case !launches(c):
		return plainTokens[c.Kind]
	}
	t, known := v.tokens[c.Object]
	if known {
		return t
	}
	if v.tokens == nil {
		v.tokens = map[uint64]token{}
	}
	if v.next == len(v.kernels) {
		v.kernels = append(v.kernels, kernel{})
	} else {
		delete(v.tokens, v.kernels[v.next].key)
	}
	v.kernels[v.next] = kernel{c.Object, c.Name, rule.kernel != "" && rule.matchesKernel(c.Name)}
	t = firstKernel + token(v.next)
	v.tokens[c.Object] = t
	v.next = (v.next + 1) % int(tokenCount-firstKernel)
	return t
}

func (v *vocabulary) chosen(t token) bool { return t >= firstKernel && v.kernels[t-firstKernel].chosen }

func (v *vocabulary) words(t token) string {
	if t < firstKernel {
		return tokenWords[t]
	}
	if name := v.kernels[t-firstKernel].name; name != "" {
		return "launch of " + name
	}
	return "launch of one kernel or graph"
}
