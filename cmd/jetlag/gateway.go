package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"jetlag/internal/link"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
)

// gatewayFlags make receive pass batches on to a hub.
type gatewayFlags struct {
	to           *natslink.Link
	keepsNothing bool
}

func (f *gatewayFlags) addFlags(flags *pflag.FlagSet) {
	flags.Var(parsed{"URL", func(url string) (err error) {
		f.to, err = natslink.Parse(url)
		return err
	}}, "to", "pass each batch on to the hub at nats://HOST:PORT")
}

func (f *gatewayFlags) check(from link.Link, flags *pflag.FlagSet) error {
	f.keepsNothing = f.to != nil && !flags.Changed("out")
	if hub, ok := from.(*natslink.Link); ok && f.to != nil && hub.Server() == f.to.Server() {
		return errors.New("the hub would get its own batches again without end: give --to another hub")
	} else if f.keepsNothing && flags.Changed("runs") {
		return errors.New("only a file shows that a run is whole: give --out with --runs")
	}
	return nil
}

// open returns nil without --to.
func (f *gatewayFlags) open(ctx context.Context, say func(string)) (link.Inbox, error) {
	if f.to == nil {
		return nil, nil
	}
	return f.to.Gateway(ctx, say)
}

// alsoTo returns an inbox that takes a batch once the hub, if there is one, and the files both have it.
func alsoTo(hub, files link.Inbox) link.Inbox {
	if hub == nil {
		return files
	}
	return bothInboxes{hub, files}
}

type bothInboxes struct{ hub, files link.Inbox }

// Store asks the hub first, so that a run whose file is whole is whole there too.
func (b bothInboxes) Store(board string, data []byte) error {
	if err := b.hub.Store(board, data); err != nil {
		return err
	}
	return b.files.Store(board, data)
}

// Held does not go by the files, which may be from a time without --to.
func (b bothInboxes) Held(board, run string) record.Spans { return b.hub.Held(board, run) }
