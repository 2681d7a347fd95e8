package calls

import "testing"

func TestWhichCallsRunAndWait(t *testing.T) {
	for _, c := range []struct {
		name       string
		call       Call
		ran, waits bool
	}{
		{"a launch", Call{Kind: Launch}, true, false},
		{"a captured launch", Call{Kind: Launch, Flags: Captured}, false, false},
		{"a memset", Call{Kind: Memset}, true, false},
		{"a device synchronize", Call{Kind: SyncDevice}, true, true},
		{"a stream synchronize", Call{Kind: SyncStream}, true, true},
		{"an event synchronize", Call{Kind: SyncEvent}, true, true},
		{"a failed synchronize", Call{Kind: SyncStream, Flags: Refused}, false, false},
		{"a query of finished work", Call{Kind: Query}, true, true},
		{"a query of unfinished work", Call{Kind: Query, Flags: NotReady}, true, false},
		{"a blocking upload", Call{Kind: Copy, Flags: ToDevice | Pageable}, true, false},
		{"a blocking download", Call{Kind: Copy, Flags: ToHost}, true, true},
		{"an async download", Call{Kind: Copy, Flags: ToHost | Async}, true, false},
		{"an async download to pageable memory", Call{Kind: Copy, Flags: ToHost | Async | Pageable}, true, true},
		{"a captured download", Call{Kind: Copy, Flags: ToHost | Async | Pageable | Captured}, false, false},
	} {
		if c.call.Ran() != c.ran || c.call.Waits() != c.waits {
			t.Errorf("%s: ran is %t, and waits is %t", c.name, c.call.Ran(), c.call.Waits())
		}
	}
}
