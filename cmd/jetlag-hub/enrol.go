package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"jetlag/internal/hub/access"
	"jetlag/internal/hub/members"
)

func oneName(c *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one name: %s", c.UseLine())
	}
	return nil
}

func enrolCommand() *cobra.Command {
	var e members.Enrolment
	var operator, hub bool
	c := &cobra.Command{
		Use:     "enrol NAME",
		Aliases: []string{"enroll"},
		Short:   "Give a board, a gateway or an operator credentials",
		Long: `Write a file of credentials with which a board can send as NAME, and do nothing
else. A running hub takes them at once. From the first enrolment on, the hub's
own server refuses everybody who has none; from the first operator on, so does
the page.`,
		Example: `  jetlag-hub enrol robot-7
  jetlag-hub enrol --operator ana
  jetlag-hub enrol --gateway robot-8,robot-9 dock`,
		Args: oneName,
		RunE: func(c *cobra.Command, args []string) error {
			dir, err := dataDir(c)
			if err != nil {
				return err
			}
			e.Name = args[0]
			switch {
			case operator:
				e.Role = access.Operator
			case hub:
				e.Role = access.Hub
			case c.Flags().Changed("gateway"):
				e.Role = access.Gateway
			default:
				e.Role = access.Board
			}
			return members.Enrol(os.Stdout, dir, e)
		},
	}
	c.Flags().BoolVar(&operator, "operator", false, "for a person: the page, jetlag remote and jetlag receive")
	c.Flags().StringSliceVar(&e.Boards, "gateway", nil, "for jetlag receive --to, which may send for these `BOARDS`")
	c.Flags().BoolVar(&hub, "hub", false, "for jetlag-hub --nats")
	c.Flags().BoolVar(&e.ForCluster, "cluster", false, "also print the user to add to a cluster's configuration")
	c.Flags().StringVar(&e.File, "out", "", "the `FILE` for the credentials (default NAME.creds)")
	c.MarkFlagsMutuallyExclusive("operator", "gateway", "hub")
	return c
}

func revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "Take credentials back",
		Long:  "Take credentials back. A running hub drops their connections at once. What a\nboard has sent stays.",
		Args:  oneName,
		RunE: func(c *cobra.Command, args []string) error {
			dir, err := dataDir(c)
			if err != nil {
				return err
			}
			return members.Revoke(os.Stdout, dir, args[0])
		},
	}
}

func membersCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "members",
		Short: "List who has credentials",
		Args:  cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			dir, err := dataDir(c)
			if err != nil {
				return err
			}
			return members.List(os.Stdout, dir, say)
		},
	}
}
