package dashboard

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
)

// contentPolicy lets the page load only its own files, and makes it an error to turn a string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'self'; require-trusted-types-for 'script'"

// guard decides who may see the page.
type guard struct {
	password   string
	prefix     string   // that a request's path must begin with: "", or a slash and a secret
	names      []string // that a request's Host may have
	isLoopback bool     // only this machine can connect
}

func newGuard(options Options, isLoopback bool) (*guard, error) {
	if !isLoopback && options.Password == "" && !options.Insecure {
		return nil, fmt.Errorf("refusing to listen on %s, beyond loopback, with no password; give --http-password, or else --insecure", options.HTTP)
	}
	g := &guard{password: options.Password, isLoopback: isLoopback, names: []string{"localhost", nameOf(options.HTTP)}}
	if options.SecretPath {
		g.prefix = "/" + strings.ToLower(rand.Text())
	}
	for _, host := range options.Hosts {
		if nameOf(host) == "" || strings.ContainsAny(host, "/* ") {
			return nil, fmt.Errorf("--allow-host %q is not a name like fftq.example.org", host)
		}
		g.names = append(g.names, nameOf(host))
	}
	if machine, err := os.Hostname(); err == nil && !isLoopback {
		g.names = append(g.names, nameOf(machine))
	}
	return g, nil
}

// nameOf returns a host without its port, which a tunnel may change.
func nameOf(host string) string {
	name := (&url.URL{Host: host}).Hostname()
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

// expects keeps another site from reading the page through a name of its own that it points at this machine.
func (g *guard) expects(host string) bool {
	name := nameOf(host)
	if name != "" && slices.Contains(g.names, name) {
		return true
	}
	ip := net.ParseIP(name)
	return ip != nil && (ip.IsLoopback() || !g.isLoopback)
}

func (g *guard) admits(request *http.Request) bool {
	if g.password == "" {
		return true
	}
	_, password, _ := request.BasicAuth()
	return isSecret(password, g.password)
}

func (g *guard) hasPrefix(path string) bool {
	prefix := g.prefix + "/"
	return isSecret(path[:min(len(path), len(prefix))], prefix)
}

// isSecret compares hashes, which have one length, so the time taken says nothing of the secret.
func isSecret(given, secret string) bool {
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func (g *guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !g.expects(request.Host):
			http.Error(w, fmt.Sprintf("This dashboard does not expect the name %q. If that name is yours, give it to --allow-host.", nameOf(request.Host)), http.StatusForbidden)
		case !g.admits(request):
			header.Set("WWW-Authenticate", `Basic realm="fftq dashboard", charset="UTF-8"`)
			http.Error(w, "Give the dashboard's --http-password, with any user name.", http.StatusUnauthorized)
		case !g.hasPrefix(request.URL.Path):
			http.Error(w, "This dashboard is private. Open the whole address that client.dashboard() has returned.", http.StatusForbidden)
		default:
			http.StripPrefix(g.prefix, next).ServeHTTP(w, request)
		}
	})
}
