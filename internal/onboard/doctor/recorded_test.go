package doctor

import (
	"testing"
	"time"

	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/profiles"
)

func TestOnlyAnAgentThatStillStoresCountsAsRecording(t *testing.T) {
	for _, c := range []struct {
		sender    spool.Sender
		silence   time.Duration
		recording bool
	}{
		{spool.Agent, 0, true},
		{spool.Agent, time.Minute, false}, // it was killed
		{spool.SenderOf(1000), 0, false},
	} {
		board := profiles.Controller{Root: "/", StateDir: t.TempDir()}
		s, err := spool.Open(spool.Dir(board.StateDir), spool.Options{
			BootID: spool.BootID("/"),
			Now:    func() time.Duration { return mono.Now() - c.silence },
		})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		stream := record.NewStream(func(b *record.Batch) error {
			p, err := new(record.Packer).Pack(b)
			if err != nil {
				return err
			}
			return s.Store(c.sender, p.Data)
		})
		stream.Send(record.Batch{Kind: record.KindManifest, Manifest: &record.Manifest{Command: "agent"}})
		r := healthy()
		r.Recorded = readRecorded(board)
		if found := r.diagnose(); stream.Err() != nil || (len(found) == 0) != c.recording {
			t.Errorf("%+v: %v, %v", c, stream.Err(), found)
		}
	}
}
