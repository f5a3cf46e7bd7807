// Package dashboard serves the page of `fftq dashboard`. A poller asks package monitor for
// reports, a memory turns them into a Status with a history and a verdict, and the page draws that.
package dashboard

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"github.com/fftq/fftq/internal/transport/queue"
)

// Options say where the page is served, and what it shows.
type Options struct {
	HTTP     string   // the host:port to listen on
	Password string   // that viewers must give; "" for none
	Hosts    []string // further names that a request's Host may have
	Insecure bool     // listen beyond loopback even with no password
	// SecretPath serves the page only under a random path, which is in its URL.
	// That keeps out the machine's other users, and the viewer need not type a password.
	SecretPath bool

	Server queue.Server
	Queues []string // by default all that the user can find
}

//go:embed page
var files embed.FS

// Run serves the page until ctx ends. It calls onListening with the page's URL.
// It fails if the server refuses the connection, but not if no server answers.
func Run(ctx context.Context, options Options, onListening func(url string)) error {
	address, err := net.ResolveTCPAddr("tcp", options.HTTP)
	if err != nil {
		return fmt.Errorf("--http needs a host:port such as 127.0.0.1:8787: %w", err)
	}
	guard, err := newGuard(options, address.IP.IsLoopback())
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("--http: %w; give another address, or port 0 for a free one", err)
	}
	defer listener.Close()

	poller := newPoller(options.Server, slices.Compact(slices.Sorted(slices.Values(options.Queues))))
	defer poller.close()
	if err := poller.connect(); err != nil && !errors.Is(err, queue.ErrDown) {
		return err
	}
	routes, err := newRoutes(poller)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           guard.protect(gzhttp.GzipHandler(routes)),
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       time.Minute,
	}

	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { poller.run(ctx) })
	context.AfterFunc(ctx, func() { server.Close() })

	onListening(originOf(listener.Addr().(*net.TCPAddr)) + guard.prefix + "/")
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// originOf returns the start of a URL that a browser on this machine can open.
func originOf(address *net.TCPAddr) string {
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
}

func newRoutes(poller *poller) (http.Handler, error) {
	page, err := fs.Sub(files, "page")
	if err != nil {
		return nil, err
	}
	fileServer := http.FileServerFS(page)
	routes := http.NewServeMux()
	routes.Handle("GET /", fileServer)
	routes.HandleFunc("GET /scripts/{name}", func(w http.ResponseWriter, request *http.Request) {
		// Windows's registry may give scripts another type, and a browser then refuses them.
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		fileServer.ServeHTTP(w, request)
	})
	routes.HandleFunc("GET /api/status", func(w http.ResponseWriter, request *http.Request) {
		status, err := poller.status(request.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(status) // a viewer that has gone needs no answer
	})
	return routes, nil
}
