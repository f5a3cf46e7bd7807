package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// natsServer stands in for `nats-server -c FILE`, and runs until it is killed.
func natsServer(file string) int {
	options, err := natsserver.ProcessConfigFile(file)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	s, err := natsserver.NewServer(options)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	return 0
}

// The small max_payload makes blobs of small arrays. With no_advertise, a client that is given a relay's address keeps to it.
const nodeConfig = `
server_name: %q
listen: %q
max_payload: 128KB
jetstream { store_dir: %q, sync_interval: always }
cluster { name: fftq, listen: %q, routes: [%s], no_advertise: true }
`

// site is one `fftq server` or a cluster, whose nodes come back where they were.
type site struct {
	*machine
	nodes []*node
	url   string
	js    jetstream.JetStream
}

type node struct {
	name, address, store string
	config               string // a file, in a cluster
	isEmbedded           bool   // `fftq server` runs that file, and not the stock server
	running              *process
}

// newSite points the machine's later commands at servers that are not started yet.
func newSite(m *machine, servers int) *site {
	s, addresses := &site{machine: m}, lastingAddresses(m.t, 2*servers)
	var urls, routes []string
	for i := range servers {
		s.nodes = append(s.nodes, &node{name: fmt.Sprint("node", i), address: addresses[i], store: m.t.TempDir()})
		urls, routes = append(urls, "nats://"+addresses[i]), append(routes, `"nats://`+addresses[servers+i]+`"`)
	}
	s.url = strings.Join(urls, ",")
	m.setenv("NATS_URL="+s.url, fmt.Sprint("FFTQ_REPLICAS=", servers))
	if servers == 1 {
		return s
	}
	for i, n := range s.nodes {
		n.config = filepath.Join(n.store, "nats.conf")
		must(m.t, os.WriteFile(n.config, fmt.Appendf(nil, nodeConfig, n.name, n.address, n.store, addresses[servers+i], strings.Join(routes, ",")), 0o600))
	}
	return s
}

// lastingAddresses returns free ports below those that systems hand out, as
// another test could be given one of those while its server is down.
func lastingAddresses(t *testing.T, count int) (addresses []string) {
	for tries := 0; len(addresses) < count; tries++ {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 10000+rand.IntN(22000)))
		if err == nil {
			addresses = append(addresses, listener.Addr().String())
			defer listener.Close()
		} else if tries > 100 {
			t.Fatal(err)
		}
	}
	return addresses
}

// up starts every node, and connects.
func (s *site) up() *site {
	s.t.Helper()
	s.boot(s.nodes...)
	var err error
	s.js, err = jetstream.New(s.dial())
	must(s.t, err)
	return s
}

func (s *site) boot(nodes ...*node) {
	s.t.Helper()
	for _, n := range nodes {
		switch {
		case n.config == "":
			n.running = s.start("server", "--listen", n.address, "--store", n.store).says("listening")
		case n.isEmbedded:
			n.running = s.start("server", "--config", n.config).says("listening")
		default:
			n.running = s.launch(&exec.Cmd{Path: self(s.t), Args: []string{"nats-server", "-c", n.config}}).says("Server is ready")
		}
	}
}

func (s *site) crash(nodes ...*node) {
	s.t.Helper()
	for _, n := range nodes {
		n.running.signal(syscall.SIGKILL).wait(-1)
	}
}

// dial returns a connection that outlasts its server.
func (s *site) dial() *nats.Conn {
	s.t.Helper()
	conn, err := nats.Connect(s.url, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.Timeout(patience),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // or each killed server is printed
	must(s.t, err)
	s.t.Cleanup(conn.Close)
	return conn
}

// until asks until f has no objection, for what no event announces. A server that is electing a leader does not answer.
func (s *site) until(f func(context.Context) error) {
	s.t.Helper()
	for deadline, poll := time.Now().Add(patience), time.Tick(20*time.Millisecond); ; <-poll {
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
		err := f(ctx)
		cancel()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting: %v", err)
		}
	}
}

func streamOf(kind string) string { return "FFT_" + strings.ToUpper(kind) + "_default" }

// awaitStream returns what the leader says of the stream of jobs, results, inputs, outputs or marks, once that is as wanted.
func (s *site) awaitStream(kind string, wanted func(jetstream.StreamState) bool) (info *jetstream.StreamInfo) {
	s.t.Helper()
	s.until(func(ctx context.Context) error {
		stream, err := s.js.Stream(ctx, streamOf(kind))
		if err != nil {
			return fmt.Errorf("the stream of %s: %w", kind, err)
		}
		info = stream.CachedInfo()
		if len(s.nodes) > 1 && info.Cluster.Leader == "" {
			return errors.New("no leader")
		}
		if wanted != nil && !wanted(info.State) {
			return fmt.Errorf("the stream of %s holds %+v", kind, info.State)
		}
		return nil
	})
	return info
}

func holdsNothing(s jetstream.StreamState) bool   { return s.Msgs == 0 }
func holdsSomething(s jetstream.StreamState) bool { return s.Msgs > 0 }

// leader returns the node that leads a stream, or one of its consumers.
func (s *site) leader(kind, consumer string) (leader *node) {
	s.t.Helper()
	s.until(func(ctx context.Context) error {
		cluster := s.awaitStream(kind, nil).Cluster
		if consumer != "" {
			c, err := s.js.Consumer(ctx, streamOf(kind), consumer)
			if err != nil {
				return err
			}
			cluster = c.CachedInfo().Cluster
		}
		i := slices.IndexFunc(s.nodes, func(n *node) bool { return cluster != nil && n.name == cluster.Leader })
		if i < 0 {
			return errors.New("no leader")
		}
		leader = s.nodes[i]
		return nil
	})
	return leader
}
