package session

import (
	"fmt"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/link/agentsock"
	"jetlag/internal/link/delivery"
	"jetlag/internal/link/outbox"
	"jetlag/internal/sys/interrupt"
)

// deliveryTimeout is how long a run that has ended waits for a silent link, or for any link after a signal.
const deliveryTimeout = 3 * time.Second

// startDeliveries is called once the file exists.
func (s *session) startDeliveries() {
	to := s.To
	if socket, ok := to.(agentsock.Link); ok {
		to = socket.Under(s.Clocks.Root)
	}
	if to != nil {
		s.startDelivery(to)
	}
	if agent := agentsock.Local().Under(s.Clocks.Root); s.ToAgent && to != agent && agent.IsOpen() {
		s.status.Say("jetlag: this run also goes to the agent, which keeps it and may send it on; " +
			"--agent=false prevents that")
		s.startDelivery(agent)
	}
}

func (s *session) startDelivery(to link.Link) {
	d := delivery.Start(to, s.BoardName(), outbox.Follow(s.file.Path()), s.status.Mention)
	s.deliveries = append(s.deliveries, d)
}

// finishDeliveries only warns of a link's troubles, since the measurement stands.
func (s *session) finishDeliveries() {
	for _, d := range s.deliveries {
		s.finishDelivery(d)
	}
}

func (s *session) finishDelivery(d *delivery.Delivery) {
	ctx, stop := interrupt.Context()
	defer stop()
	if s.interrupted {
		timer := time.AfterFunc(deliveryTimeout, stop)
		defer timer.Stop()
	}
	err := d.Finish(ctx, deliveryTimeout, s.status.Show)
	switch {
	case err == nil:
	case d.Outbox.HasFile():
		s.status.Warn(fmt.Sprintf("%v. To go on: jetlag send %s --to '%s'", err, s.file.Path(), d.Link))
	default:
		s.status.Warn(err.Error())
	}
}
