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

func (o Options) resolve() (options *natsserver.Options, err error) {
	options = new(natsserver.Options)
	if o.Config != "" {
		if options, err = natsserver.ProcessConfigFile(o.Config); err != nil {
			if variable, _, found := strings.Cut(err.Error(), " could not be parsed:"); found { // the rest quotes its value
				err = fmt.Errorf("%s could not be parsed; begin a password with a letter, and keep to letters and digits", variable)
			}
			return nil, fmt.Errorf("--config %s: %w", o.Config, err)
		}
	}
	if o.Listen != "" || options.Host == "" && options.Port == 0 {
		host, portText, err := net.SplitHostPort(cmp.Or(o.Listen, "127.0.0.1:4222"))
		port, portErr := strconv.ParseUint(portText, 10, 16)
		if err != nil || portErr != nil {
			return nil, fmt.Errorf("cannot listen on %q: give a host and a port, as in 127.0.0.1:4222", o.Listen)
		}
		options.Host, options.Port = host, cmp.Or(int(port), natsserver.RANDOM_PORT)
	}
	if options.StoreDir = cmp.Or(o.Store, options.StoreDir); options.StoreDir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("%w; give --store DIR", err)
		}
		options.StoreDir = filepath.Join(home, ".fftq", "store")
	}
	if o.User != "" || o.Token != "" {
		options.Username, options.Password, options.Authorization = o.User, o.Password, o.Token
	}
	options.NoSigs, options.JetStream, options.DisableJetStreamBanner = true, true, true
	options.MaxPayload = cmp.Or(int32(o.MaxPayload), options.MaxPayload, 8<<20)
	// Freed blocks stay on the disk until the next sync, by default for two minutes.
	options.SyncInterval = cmp.Or(options.SyncInterval, 5*time.Second)
	return options, nil
}

// checkGuarded refuses a port on which strangers could send or take messages.
func checkGuarded(o *natsserver.Options) error {
	verifies := func(c *tls.Config) bool { return c != nil && c.ClientAuth == tls.RequireAndVerifyClientCert }
	users := o.NoAuthUser == "" && (o.Username+o.Authorization != "" || len(o.Users)+len(o.Nkeys)+len(o.TrustedKeys)+len(o.TrustedOperators) > 0)
	// A password from an empty variable is no password.
	users = users && (o.TLSMap || !slices.ContainsFunc(o.Users, func(u *natsserver.User) bool { return u.Password == "" })) && (o.Username == "" || o.Password != "")
	for _, l := range []struct {
		name, host string
		port       int
		guarded    bool
	}{
		{"clients", o.Host, cmp.Or(o.Port, natsserver.RANDOM_PORT), users || verifies(o.TLSConfig) && !o.AllowNonTLS},
		{"the cluster", o.Cluster.Host, o.Cluster.Port, o.Cluster.Username != "" || verifies(o.Cluster.TLSConfig)},
		{"gateways", o.Gateway.Host, o.Gateway.Port, o.Gateway.Username != "" || verifies(o.Gateway.TLSConfig)},
		{"leaf nodes", o.LeafNode.Host, o.LeafNode.Port, o.LeafNode.Username != "" || len(o.LeafNode.Users)+len(o.TrustedOperators) > 0 || verifies(o.LeafNode.TLSConfig)},
		{"websockets", o.Websocket.Host, o.Websocket.Port, o.Websocket.NoAuthUser == "" && (users || o.Websocket.Username+o.Websocket.Token != "")},
		{"MQTT", o.MQTT.Host, o.MQTT.Port, o.MQTT.NoAuthUser == "" && (users || o.MQTT.Username+o.MQTT.Token != "")},
	} {
		if l.port != 0 && !l.guarded && l.host != "localhost" && !net.ParseIP(l.host).IsLoopback() {
			return fmt.Errorf("refusing to listen for %s on %s, beyond loopback, with no authentication; give --token, or users who all have passwords in --config, or else --insecure",
				l.name, cmp.Or(l.host, "every address"))
		}
	}
	return nil
}
