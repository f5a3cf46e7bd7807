package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
)

// usersForDomain copies deploy/nats, changed as docs/deploying.md says for a domain called hub.
// It returns the settings that include it.
func (m *machine) usersForDomain(isOnLeaf bool) string {
	changes := []string{"$JS.ACK._.", "$JS.ACK.hub."}
	if isOnLeaf {
		changes = append(changes, "$JS.API.", "$JS.hub.API.")
	}
	for _, name := range []string{"users.conf", "alice.conf", "bob.conf"} {
		text, err := os.ReadFile(deployed(m.t, "nats/"+name))
		must(m.t, err)
		m.write(name, []byte(strings.NewReplacer(changes...).Replace(string(text))))
	}
	return "include users.conf"
}

func TestDeployedUsersInADomain(t *testing.T) {
	t.Parallel()
	const hub = "jetstream { store_dir: STORE, domain: hub }\n"
	for name, isOnLeaf := range map[string]bool{"on the hub": false, "on a leaf node": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := newMachine(t)
			for _, user := range []string{"ALICE", "BOB", "WORKER", "OPERATOR"} {
				site.setenv("NATS_" + user + "_PASSWORD=secret")
			}
			users := site.usersForDomain(isOnLeaf)
			var url string
			if isOnLeaf {
				hubServer, _ := site.stockServer("", hub+`leafnodes { listen: "127.0.0.1:-1" }`)
				address := hubServer.await(hubServer.stderr, `Listening for leafnode connections on (\S+)`)[1]
				_, url = site.stockServer("", users+"\nleafnodes { remotes: [{ url: \"nats://"+address+"\" }] }")
				conn := connect(t, strings.Replace(url, "//", "//operator:secret@", 1), nats.CustomInboxPrefix("_INBOX_operator"))
				awaitJetStream(t, conn, "$JS.hub.API.STREAM.NAMES")
			} else {
				_, url = site.stockServer("", hub+users)
			}
			as := func(user string) *machine {
				m := newMachine(t)
				m.setenv("NATS_URL="+url, "FFTQ_DOMAIN=hub", "FFTQ_USER="+user, "FFTQ_PASSWORD=secret", "FFTQ_INBOX_PREFIX=_INBOX_"+user, "FFTQ_QUEUE=alice")
				return m
			}
			worker := as("worker").worker("--engine", "cpu", "--stream-bytes", "1MiB", "--blob-bytes", "16MiB")
			alice, operator, in := as("alice"), as("operator"), noise("<c16", 1, 1<<17) // too large for a message
			want := oracle(in, "fft", "", 1<<17)
			alice.write("in.npy", in.npy())

			alice.run(0, "submit", "in.npy", "-o", "out.npy", "--transport=stored").unhindered()
			alice.checkOutput("out.npy", "<c16", want)
			id := alice.detach("in.npy")
			operator.run(0, "batches").unhindered().prints(id + " +alice")
			alice.run(0, "collect", id, "-o", "later.npy").unhindered()
			alice.checkOutput("later.npy", "<c16", want)

			id = alice.detach("in.npy")
			as("bob").run(1, "cancel", id).says("denied")
			operator.run(0, "cancel", id).unhindered()
			alice.run(1, "collect", id, "-o", "later.npy").says("cancelled by operator")
			operator.run(0, "status").prints(`ready\n`)
			worker.terminate().wait(0).unhindered()
		})
	}
}
