package dashboard

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fftq/fftq/internal/testing/natstest"
)

// answerOf passes a request through a guard, with no network.
func answerOf(g *guard, request *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	g.protect(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("figures")) })).ServeHTTP(answer, request)
	return answer
}

func requestFor(host string) *http.Request {
	request := httptest.NewRequest(http.MethodGet, "/api/status", nil)
	request.Host = host
	return request
}

func TestOnlyExpectedHostsAreAnswered(t *testing.T) {
	options := Options{HTTP: "127.0.0.1:8787", Hosts: []string{"Proxy.test:443"}, Insecure: true}
	onLoopback, err := newGuard(options, true)
	natstest.Must(t, err)
	beyond, err := newGuard(options, false)
	natstest.Must(t, err)

	for _, c := range []struct {
		host               string
		onLoopback, beyond bool
	}{
		{"127.0.0.1:8787", true, true},
		{"localhost:9000", true, true}, // the port of a tunnel
		{"LOCALHOST.", true, true},
		{"[::1]:8787", true, true},
		{"proxy.test", true, true},
		{"192.0.2.7:8787", false, true},
		{"other.test:8787", false, false},
		{"localhost.other.test", false, false},
		{"127.0.0.1.other.test", false, false},
		{"sub.proxy.test", false, false},
		{"", false, false},
	} {
		for g, isExpected := range map[*guard]bool{onLoopback: c.onLoopback, beyond: c.beyond} {
			answer := answerOf(g, requestFor(c.host))
			isRefused := answer.Code == http.StatusForbidden && strings.Contains(answer.Body.String(), "--allow-host")
			if isRefused == isExpected || strings.Contains(answer.Body.String(), "figures") != isExpected {
				t.Errorf("Host %q, on loopback %v: got %d %q", c.host, g.isLoopback, answer.Code, answer.Body)
			}
		}
	}
}

func TestAnAllowedHostMustBeAName(t *testing.T) {
	for _, host := range []string{"", "*", "*.test", "https://proxy.test/", ":80"} {
		if _, err := newGuard(Options{Hosts: []string{host}}, true); err == nil {
			t.Errorf("--allow-host %q was accepted", host)
		}
	}
}

func TestBeyondLoopbackNeedsAPasswordOrInsecure(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		err := Run(t.Context(), Options{HTTP: address}, func(url string) { t.Fatalf("it listens at %s", url) })
		if err == nil || !strings.Contains(err.Error(), "--http-password, or else --insecure") {
			t.Errorf("--http %s: got %v", address, err)
		}
	}
	for _, options := range []Options{{Password: "sesame"}, {Insecure: true}} {
		if _, err := newGuard(options, false); err != nil {
			t.Errorf("%+v: %v", options, err)
		}
	}
}

func TestThePasswordIsNeeded(t *testing.T) {
	g, err := newGuard(Options{Password: "sesame", Insecure: true}, true)
	natstest.Must(t, err)
	for password, isRight := range map[string]bool{"sesame": true, "": false, "sesam": false, "sesame ": false} {
		request := requestFor("localhost")
		if password != "" {
			request.SetBasicAuth("anyone", password)
		}
		answer := answerOf(g, request)
		isAsked := answer.Code == http.StatusUnauthorized && answer.Header().Get("WWW-Authenticate") != ""
		if isAsked == isRight || strings.Contains(answer.Body.String(), "figures") != isRight {
			t.Errorf("password %q: got %d %q", password, answer.Code, answer.Body)
		}
	}
}
