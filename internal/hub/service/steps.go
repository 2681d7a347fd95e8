package service

import (
	"net/url"
	"path/filepath"
	"strings"

	"jetlag/internal/hub/access"
	"jetlag/internal/hub/web"
	"jetlag/internal/link/console"
)

// firstSteps returns commands that work in this order, in any folder of the hub's own machine.
func (o *Options) firstSteps(at endpoints, roster *access.Roster) []web.Step {
	const run = "jetlag run --for 10s "
	enrol := o.enrolCommand("BOARD")
	if o.Cluster == nil && !roster.GuardsNATS() {
		return []web.Step{
			{Text: "On the hub's own machine, this sends a first run:", Command: run + o.toFlag(at)},
			{
				Text: "A board elsewhere needs credentials, and from then on so does every sender. " +
					"As the hub's user, this makes them, and prints what to run on the board:",
				Command: enrol,
			},
		}
	}
	first := web.Step{Text: "On the hub's own machine, as its user, this gives a board credentials:", Command: enrol}
	if o.Cluster != nil {
		first.Text = "On the hub's own machine, as its user, this gives a board credentials, " +
			"and prints the user to add to the cluster:"
		first.Command += " --cluster"
	}
	return []web.Step{first, {
		Text:    "In the same folder, this sends a first run with them:",
		Command: run + "--board BOARD " + o.toFlag(at, "creds=BOARD.creds"),
	}}
}

// enrolCommand works in any folder.
func (o *Options) enrolCommand(member string) string {
	return "jetlag-hub enrol " + member + " --data " + console.ShellWord(absolute(o.Dir))
}

// toFlag returns the flag that sends to this hub. It trusts the hub's own certificate, whoever has signed that.
func (o *Options) toFlag(at endpoints, query ...string) string {
	if o.Cluster == nil && at.tls != nil {
		escape := strings.NewReplacer("%2F", "/", "+", "%20")
		query = append(query, "ca="+escape.Replace(url.QueryEscape(absolute(o.Certificate))))
	}
	address := o.boardsURL(at)
	if len(query) > 0 {
		address += "?" + strings.Join(query, "&")
	}
	return "--to " + console.ShellWord(address)
}

// absolute leaves a path as it is if the working folder is gone.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
