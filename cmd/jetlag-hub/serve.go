package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"jetlag/internal/hub"
	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/service"
	"jetlag/internal/link/natslink"
)

func serveCommand() *cobra.Command {
	o := service.Options{Out: os.Stdout, Say: say}
	c := &cobra.Command{
		Use:   "jetlag-hub",
		Short: "Collect a fleet's runs, and serve a page and metrics",
		Long: `jetlag-hub collects a fleet's runs, and serves a page and /metrics.

With no flags it starts a NATS server of its own, on loopback. It listens beyond
loopback only with credentials: see jetlag-hub enrol --help. Replicas and
retention stay as they were last given.

Exit codes: 0 done, 2 error.`,
		Example: `  jetlag-hub
  jetlag-hub --listen :4222 --http :8443 --tls-cert hub.pem --tls-key hub.key
  jetlag-hub --nats 'tls://n1,n2,n3?creds=hub.creds' --keep-size 2TB`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // It may be a URL with a password, so it is not repeated.
				return errors.New("the commands are enrol, revoke and members; see jetlag-hub --help")
			}
			return nil
		},
		RunE: func(c *cobra.Command, _ []string) (err error) {
			if o.Cluster != nil && c.Flags().Changed("listen") {
				return errors.New("give --listen for a server of the hub's own, or --nats for a cluster, but not both")
			}
			if o.Dir, err = dataDir(c); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // A second signal ends a slow shutdown.
			return service.Run(ctx, o)
		},
	}
	flags := c.Flags()
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:"+natslink.DefaultPort, "the `ADDR` at which boards connect")
	flags.Func("nats", "use the cluster at this `URL`, and start no server", parseInto(&o.Cluster, natslink.Parse))
	flags.StringVar(&o.HTTP, "http", "127.0.0.1:8080", "the `ADDR` of the page and /metrics")
	flags.StringVar(&o.Certificate, "tls-cert", "", "a certificate `FILE` in PEM, for NATS and HTTP")
	flags.StringVar(&o.Key, "tls-key", "", "the `FILE` with its key")
	flags.Func("replicas", "keep each stream on `N` servers (at first 3 in a cluster)",
		parseInto(&o.Retention.Replicas, hub.ParseReplicas))
	flags.Func("keep-for", "discard batches older than `D` (at first 30d)",
		parseInto(&o.Retention.KeepFor, fleet.ParseAge))
	flags.Func("keep-size", "discard the oldest batches beyond this `SIZE` (at first 10GB)",
		parseInto(&o.Retention.KeepSize, hub.ParseKeepSize))
	flags.Func("keep-history", "discard the oldest history beyond this `SIZE` (at first 200MB)",
		parseInto(&o.Retention.KeepHistory, hub.ParseKeepSize))
	return c
}

// parseInto returns a flag's function, which stores the parsed value.
func parseInto[T any](value *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*value, err = parse(text)
		return err
	}
}
