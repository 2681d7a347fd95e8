package main

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"jetlag/internal/link"
	"jetlag/internal/link/agentsock"
	"jetlag/internal/link/delivery"
	"jetlag/internal/link/linkurl"
	"jetlag/internal/link/outbox"
)

// linkFlags says where batches go, and in whose name.
type linkFlags struct {
	to    link.Link
	board string
	// toAgent adds this board's agent, if one is running and takes this user's runs.
	toAgent bool
}

func (f *linkFlags) addFlags(flags *pflag.FlagSet, usage string) {
	flags.Var(parsed{"URL", func(url string) (err error) {
		f.to, err = linkurl.Parse(url)
		return err
	}}, "to", usage+": serial:PORT?baud=N, nats://HOST:PORT or agent")
	flags.StringVar(&f.board, "board", "", "the `NAME` to send under (default: the host's)")
}

// follow starts the deliveries of a run file that is being written.
func (f *linkFlags) follow(path string, status *statusLine) (all []*delivery.Delivery) {
	if f.to != nil {
		all = append(all, delivery.Start(f.to, f.board, outbox.Follow(path), status.mention))
	}
	if agent, err := agentsock.Parse(""); err == nil && f.toAgent && f.to != agent && agent.IsOpen() {
		all = append(all, delivery.Start(agent, f.board, outbox.Follow(path), status.mention))
	}
	return all
}

// lingering is how long a run that has ended waits for a silent link, or for any link after a signal.
const lingering = 3 * time.Second

// finishAfterRun makes no error of a link's troubles, since the measurement stands.
func finishAfterRun(d *delivery.Delivery, interrupted bool, path string, status *statusLine) {
	ctx, stop := whileNoSignal()
	defer stop()
	if interrupted {
		defer time.AfterFunc(lingering, stop).Stop()
	}
	if err := d.Finish(ctx, lingering, status.show); err != nil && d.Outbox.HasFile() {
		status.warn(fmt.Sprintf("%v. To go on: jetlag send %s --to '%s'", err, path, d.Link))
	} else if err != nil {
		status.warn(err.Error())
	}
}
