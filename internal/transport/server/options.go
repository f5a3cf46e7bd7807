package server

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
)

// natsOptions returns the settings of the configuration file, if there is one, with o applied over them.
func (o Options) natsOptions() (*natsserver.Options, error) {
	options, err := readConfig(o.Config)
	if err != nil {
		return nil, err
	}
	configHasAddress := options.Host != "" || options.Port != 0
	if o.Listen != "" || !configHasAddress {
		host, portText, err := net.SplitHostPort(cmp.Or(o.Listen, "127.0.0.1:4222"))
		port, portErr := strconv.ParseUint(portText, 10, 16)
		if err != nil || portErr != nil {
			return nil, fmt.Errorf("cannot listen on %q: give a host and a port, as in 127.0.0.1:4222", o.Listen)
		}
		options.Host = host
		options.Port = cmp.Or(int(port), natsserver.RANDOM_PORT)
	}
	options.StoreDir = cmp.Or(o.Store, options.StoreDir)
	if options.StoreDir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("%w; give --store DIR", err)
		}
		options.StoreDir = filepath.Join(home, ".fftq", "store")
	}
	if o.User != "" || o.Token != "" {
		options.Username = o.User
		options.Password = o.Password
		options.Authorization = o.Token
	}
	options.NoSigs = true // or the server would take over the process's signals
	options.JetStream = true
	options.DisableJetStreamBanner = true
	options.MaxPayload = cmp.Or(int32(o.MaxPayload), options.MaxPayload, 8<<20)
	// Freed blocks stay on the disk until the next sync, by default for two minutes.
	// `sync_interval: always` does not shorten that time.
	if options.SyncInterval == 0 || options.SyncAlways {
		options.SyncInterval = 5 * time.Second
	}
	// A cluster needs SyncAlways. Without it, a replica whose disk fills forgets the messages that it has not written yet.
	// If that server leads a consumer, the consumer skips them, and every replica then removes them.
	isClustered := options.Cluster.Port != 0
	options.SyncAlways = options.SyncAlways || isClustered
	// By default a client is cut off when one write to it takes over 10 s, even if it is reading all the while.
	options.WriteTimeout = cmp.Or(options.WriteTimeout, natsserver.WriteTimeoutPolicyRetry)
	return options, nil
}

// readConfig reads a NATS configuration file. With no path it returns empty settings.
func readConfig(path string) (*natsserver.Options, error) {
	if path == "" {
		return new(natsserver.Options), nil
	}
	options, err := natsserver.ProcessConfigFile(path)
	if err == nil {
		return options, nil
	}
	// This error goes on to quote a variable's value, which may be a password. The parser gives it no type, so cut its text.
	if variable, _, found := strings.Cut(err.Error(), " could not be parsed:"); found {
		err = fmt.Errorf("%s could not be parsed; begin a password with a letter, and keep to letters and digits", variable)
	}
	return nil, fmt.Errorf("--config %s: %w", path, err)
}

// checkAuthentication refuses a port on which strangers could send or take messages.
func checkAuthentication(o *natsserver.Options) error {
	for _, l := range listeners(o) {
		isLoopback := l.host == "localhost" || net.ParseIP(l.host).IsLoopback()
		if l.port != 0 && !l.authenticates && !isLoopback {
			return fmt.Errorf("refusing to listen for %s on %s, beyond loopback, with no authentication; give --token, or users who all have passwords in --config, or else --insecure",
				l.name, cmp.Or(l.host, "every address"))
		}
	}
	return nil
}

// listener is one of the ports that a server can open.
type listener struct {
	name          string
	host          string
	port          int // 0 if it is not opened
	authenticates bool
}

func listeners(o *natsserver.Options) []listener {
	users := requiresCredentials(o)
	clients := users || requiresCertificate(o.TLSConfig) && !o.AllowNonTLS
	cluster := o.Cluster.Username != "" || requiresCertificate(o.Cluster.TLSConfig)
	gateways := o.Gateway.Username != "" || requiresCertificate(o.Gateway.TLSConfig)
	leafNodes := o.LeafNode.Username != "" || len(o.LeafNode.Users) > 0 || len(o.TrustedOperators) > 0 || requiresCertificate(o.LeafNode.TLSConfig)
	websockets := o.Websocket.NoAuthUser == "" && (users || o.Websocket.Username != "" || o.Websocket.Token != "")
	mqtt := o.MQTT.NoAuthUser == "" && (users || o.MQTT.Username != "" || o.MQTT.Token != "")
	return []listener{
		{"clients", o.Host, cmp.Or(o.Port, natsserver.RANDOM_PORT), clients},
		{"the cluster", o.Cluster.Host, o.Cluster.Port, cluster},
		{"gateways", o.Gateway.Host, o.Gateway.Port, gateways},
		{"leaf nodes", o.LeafNode.Host, o.LeafNode.Port, leafNodes},
		{"websockets", o.Websocket.Host, o.Websocket.Port, websockets},
		{"MQTT", o.MQTT.Host, o.MQTT.Port, mqtt},
	}
}

// requiresCredentials reports whether every client must present a password, a token or a key.
// An empty password, such as one from an unset variable, does not count.
func requiresCredentials(o *natsserver.Options) bool {
	if o.NoAuthUser != "" {
		return false
	}
	if o.Username != "" && o.Password == "" {
		return false
	}
	lacksPassword := func(u *natsserver.User) bool { return u.Password == "" }
	if !o.TLSMap && slices.ContainsFunc(o.Users, lacksPassword) { // with TLSMap, a certificate identifies the user
		return false
	}
	hasKeys := len(o.Nkeys) > 0 || len(o.TrustedKeys) > 0 || len(o.TrustedOperators) > 0
	return o.Username != "" || o.Authorization != "" || len(o.Users) > 0 || hasKeys
}

func requiresCertificate(c *tls.Config) bool {
	return c != nil && c.ClientAuth == tls.RequireAndVerifyClientCert
}
