package e2e

import (
	"fmt"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
)

// mainJob runs a batch through a GPU's child, which has to get the credentials too.
func (m *machine) mainJob() {
	m.t.Helper()
	m.fakeGPUs("good")
	m.worker("--engine", "cuda")
	m.run(0, "submit", "in.npy")
}

func TestClientCertificate(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for _, name := range []string{"server", "client", "stranger"} {
		m.selfSigned(name)
	}
	m.write("nats.conf", []byte(`tls {cert_file: server.crt, key_file: server.key, ca_file: client.crt, verify: true, timeout: 60}`))
	m.write("in.npy", noise("<f4", 2, 8).npy())
	m.setenv("FFTQ_CONFIG=nats.conf", "FFTQ_TLS_CA=server.crt")
	m.serve()
	m.run(1, "submit", "in.npy").says("refused the TLS connection.*--tls-cert")
	m.run(1, "submit", "in.npy", "--tls-cert", "stranger.crt", "--tls-key", "stranger.key").says("refused the TLS connection")
	m.setenv("FFTQ_TLS_CERT=client.crt", "FFTQ_TLS_KEY=client.key")
	m.mainJob()
}

func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	identity := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		must(t, err)
		public, err := pair.PublicKey()
		must(t, err)
		return pair, public
	}
	signed := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		must(t, err)
		return token
	}
	operator, operatorID := identity(nkeys.PrefixByteOperator)
	account, accountID := identity(nkeys.PrefixByteAccount)
	_, systemID := identity(nkeys.PrefixByteAccount)
	user, userID := identity(nkeys.PrefixByteUser)
	withStreams := jwt.NewAccountClaims(accountID)
	withStreams.Limits.DiskStorage = jwt.NoLimit
	seed, err := user.Seed()
	must(t, err)
	creds, err := jwt.FormatUserConfig(signed(jwt.NewUserClaims(userID), account), seed)
	must(t, err)

	m := newMachine(t)
	m.write("user.creds", creds)
	m.write("nats.conf", fmt.Appendf(nil, "operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%s: %s, %s: %s}\n",
		signed(jwt.NewOperatorClaims(operatorID), operator), systemID,
		systemID, signed(jwt.NewAccountClaims(systemID), operator), accountID, signed(withStreams, operator)))
	m.write("in.npy", noise("<f4", 2, 8).npy())
	m.setenv("FFTQ_CONFIG=nats.conf")
	m.serve()
	m.run(1, "submit", "in.npy").says("refused a client with no credentials")
	m.run(1, "submit", "in.npy", "--creds", "missing.creds").says("--creds cannot be read: no such file")
	m.setenv("FFTQ_CREDS=user.creds")
	m.mainJob()
}
