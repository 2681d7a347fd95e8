package sudo

import "testing"

func TestOnlyTwoNumbersNameAUser(t *testing.T) {
	if got, err := parse("1000", "44"); err != nil || got.UID != 1000 || got.GID != 44 {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, ids := range [][2]string{{"robot", "44"}, {"1000", ""}, {"-1", "44"}, {"4294967296", "44"}} {
		if _, err := parse(ids[0], ids[1]); err == nil {
			t.Errorf("%q was accepted", ids)
		}
	}
}
