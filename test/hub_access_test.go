package test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

func TestTheHubListensBeyondLoopbackOnlyWithCredentials(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.hubCommand("--listen", ":0", "--http", "127.0.0.1:0").start().exits(2, "no board has credentials")
	u.enrol("a")
	u.hubCommand("--listen", "127.0.0.1:0", "--http", ":0").start().exits(2, "no credentials for the page")
	for _, p := range []*process{
		u.hubCommand("--nats", "nats://me:secret@127.0.0.1:1").start(),
		u.start("run --to nats://me:secret@127.0.0.1:1"),
	} {
		p.exits(2, "shows in the list of processes")
		if strings.Contains(p.stderr.String(), "secret") {
			t.Error(&p.stderr)
		}
	}
	h := u.newHub()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, h.page+"/api/boards", nil))
	request.Host = "rebound.example"
	response := must(h.client.Do(request))
	if response.Body.Close() != nil || response.StatusCode != http.StatusForbidden {
		t.Errorf("an open page answered under another name: %s", response.Status)
	}
}

func TestMissingWrongAndBorrowedCredentialsAreRefused(t *testing.T) {
	t.Parallel()
	u := withH100(t)
	stranger := newUser(t)
	secrets := append(u.enrol("a"), u.enrol("--operator", "ana")...)
	stranger.enrol("a")
	h := u.newHub()
	secrets = append(secrets, u.enrol("b")...) // while it runs
	refused := map[*process]string{
		u.start("send r --board a --to", h.url):                                    "needs credentials",
		u.start("send r --board a --to", h.url+"?creds="+stranger.path("a.creds")): "wrong or revoked",
		u.start("send r --board b --to", h.url+"?creds=a.creds"):                   `does not let "a" send as "b"`,
		u.start("send r --board a --to", h.url+"?creds=ana.creds"):                 `does not let "ana" send as "a"`,
		u.start("receive --out in", h.url+"?creds=a.creds"):                        `does not let "a" read batches`,
		u.start("remote", h.url+"/b?creds=a.creds", "status"):                      `does not let "a" make requests`,
	}
	for p, says := range refused {
		p.exits(2, says)
	}
	for _, h.password = range []string{"", "wrong", secrets[0]} {
		for _, path := range []string{"/", "/metrics", "/api/boards"} {
			if status, _ := h.get(path); status != http.StatusUnauthorized {
				t.Errorf("%s: %d", path, status)
			}
		}
	}
	h.password = secrets[2]
	u.start("send r --board b --to", h.url+"?creds=b.creds").exits(0)
	if l := h.awaitIdle(); len(l.Boards) != 1 || l.Boards[0].Name != "b" {
		t.Errorf("%+v", l)
	}
	u.boardIsDenied(h.url + "?creds=" + u.path("a.creds"))

	u.hubCommand("revoke", "b").start().exits(0)
	eventually(t, "the revocation", func() bool {
		return u.start("send r --board b --to", h.url+"?creds=b.creds").Wait() != nil
	})
	said := h.process.stop().stderr.String() + string(must(os.ReadFile(u.path("hub/access.json"))))
	for _, secret := range secrets {
		if strings.Contains(said, secret) {
			t.Error("the hub has logged or kept a secret")
		}
	}
}

// boardIsDenied tries, with the credentials of the board a, all that concerns the board b or the hub.
func (u *user) boardIsDenied(url string) {
	denials := make(chan error, 100)
	conn := connect(u.t, url, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denials <- err }))
	denied := func(subject string, err error) {
		if err == nil {
			select {
			case err = <-denials:
			case <-time.After(time.Minute):
			}
		}
		if !errors.Is(err, nats.ErrPermissionViolation) {
			u.t.Fatalf("%s: %v", subject, err)
		}
	}
	for _, subject := range []string{
		">", "jetlag.batch.>", "jetlag.ack.*.>", "jetlag.ask.b", "jetlag.answer.b.*", "jetlag.read.*", "_INBOX.>",
	} {
		_, err := conn.SubscribeSync(subject)
		denied(subject, err)
	}
	for _, subject := range []string{
		"jetlag.batch.b.0123456789abcdef.0.summary", "jetlag.ask.b", "jetlag.answer.b.x",
		"$JS.API.STREAM.MSG.GET.JETLAG_BATCHES",
	} {
		denied(subject, conn.Publish(subject, nil))
	}
}

func TestAnAgentAndAnOperatorOverTLS(t *testing.T) {
	t.Parallel()
	// The standard library's test server has a certificate for loopback.
	tlsServer := httptest.NewTLSServer(nil)
	defer tlsServer.Close()
	o := withBoard(withH100(t), "tk1")
	o.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsServer.Certificate().Raw})))
	key := must(x509.MarshalPKCS8PrivateKey(tlsServer.TLS.Certificates[0].PrivateKey))
	o.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	seed := o.enrol("bot")[0]
	password := o.enrol("--operator", "ana")[1]
	h := o.newHub("--tls-cert", "cert.pem", "--tls-key", "key.pem")
	h.client = tlsServer.Client()
	h.password = password
	if !strings.HasPrefix(h.url, "tls://") || !strings.HasPrefix(h.page, "https://") {
		t.Fatal(h.url, h.page)
	}
	untrusting := o.start("send r --board bot --to", h.url+"?creds=bot.creds")

	// This is a file of credentials in format 1, as an editor might save it.
	o.write("bot.creds", fmt.Sprintf("\ufeffversion = 1\r\nname = \"bot\"\r\nseed = %q\r\n", seed))
	agent := o.agent(fmt.Sprintf("board = 'bot'\nallow_control = true\nto = '%s?creds=bot.creds&ca=cert.pem'", h.url))
	o.start("send r --to agent").exits(0)
	run := h.awaitBoard("bot", ended).Latest.ID
	board := h.url + "/bot?creds=ana.creds&ca=cert.pem"
	o.start("remote", board, "doctor").exits(0, "missed 4 of 20,000 frames")
	if !o.sameBytes("r", o.fetch(board, run)) {
		t.Error("the run differs from the board's")
	}
	o.start("remote", h.url+"/other?creds=ana.creds&ca=cert.pem", "status").exits(2, `no agent called "other"`)
	o.start("remote", board, "clocks", "apply", "max").exits(0, "Applied max")
	agent.stop()
	if strings.Contains(agent.stderr.String(), seed) {
		t.Error("the agent has logged its secret")
	}
	o.awaitRestored()
	untrusting.exits(2, "add ?ca=FILE")
}
