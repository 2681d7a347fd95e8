package access

import (
	"fmt"
	"strings"

	"jetlag/internal/link/natslink"
)

// Subjects returns all to which a member may publish and subscribe.
// Neither is empty, which a server would take for everything.
func (m Member) Subjects() (publish, subscribe []string) {
	sendFor := func(board string) {
		publish = append(publish, natslink.Batches(natslink.Token(board), "*", "*", "*"))
		subscribe = append(subscribe, natslink.Acks(natslink.Token(board), ">"))
	}
	switch m.Role {
	case Gateway:
		for _, board := range m.Boards {
			sendFor(board)
		}
	case Operator:
		publish = []string{natslink.Requests("*"), natslink.GetMessage(natslink.Stream)}
		subscribe = []string{natslink.Answers("*", "*"), natslink.Readings("*")}
	case Hub:
		publish = []string{"jetlag.hub.>", "$JS.API.>", "$JS.ACK.>"}
		subscribe = []string{"_INBOX.>"}
	default:
		sendFor(m.Name)
		publish = append(publish, natslink.Answers(natslink.Token(m.Name), "*"))
		subscribe = append(subscribe, natslink.Requests(natslink.Token(m.Name)))
	}
	return publish, subscribe
}

// NATSUser returns a member's entry among the users in nats-server's configuration.
func (m Member) NATSUser() string {
	publish, subscribe := m.Subjects()
	return fmt.Sprintf("# %s %s\n{nkey: %s, permissions: {\n  publish: [\"%s\"]\n  subscribe: [\"%s\"]\n}}\n",
		m.Role, natslink.Token(m.Name), m.Key, strings.Join(publish, `", "`), strings.Join(subscribe, `", "`))
}

func (r *Roster) natsUsers() []byte {
	var users strings.Builder
	for _, m := range r.Members {
		if m.Key != "" {
			users.WriteString(m.NATSUser())
		}
	}
	if users.Len() == 0 { // a server with no users lets everybody in
		nobody, _ := NewKey()
		users.WriteString(Member{Name: "nobody", Role: Board, Key: nobody}.NATSUser())
	}
	return []byte("# jetlag-hub enrol and revoke write this file.\nusers: [\n" + users.String() + "]\n")
}
