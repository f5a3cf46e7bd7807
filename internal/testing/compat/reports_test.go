package compat

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestHTTPRoutesAndMetrics(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		var routes []string
		for _, f := range flagsOf(newShell(t, released), "worker") {
			if f.name == "--http" {
				routes = regexp.MustCompile(`/\w+`).FindAllString(f.text, -1)
			}
		}
		if len(routes) == 0 {
			t.Fatal("the released help of --http names no route")
		}
		checkKept(t, "metric", metricsOf(t, released, routes), metricsOf(t, today, routes))
	})
}

// metricsOf checks that a worker serves the routes. It returns each metric's type, and each series with its labels.
func metricsOf(t *testing.T, v version, routes []string) []string {
	s, _ := newShell(t, v).serve()
	worker := s.startWorker("--http", "127.0.0.1:0")
	address := "http://" + worker.await(`"address": "(.*?)"`)[1]
	// A worker reports its queues only once it has the connection on which it also answers `status`.
	awaitWorkers(s, 1)
	for _, route := range routes {
		get(t, v, address+route)
	}
	var metrics []string
	for line := range strings.Lines(get(t, v, address+"/metrics")) {
		if kind, ok := strings.CutPrefix(line, "# TYPE "); ok {
			metrics = append(metrics, strings.TrimSpace(kind))
		} else if !strings.HasPrefix(line, "#") {
			metrics = append(metrics, line[:strings.LastIndex(line, " ")])
		}
	}
	return metrics
}

func get(t *testing.T, v version, url string) string {
	t.Helper()
	client := http.Client{Timeout: hangTimeout}
	response, err := client.Get(url)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Errorf("%s: the released route GET %s answers %s", v.name, url, response.Status)
	}
	return string(body)
}

func TestJSONKeys(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		checkKept(t, "JSON key", jsonKeysOf(t, released), jsonKeysOf(t, today))
	})
}

// jsonKeysOf runs each command that prints JSON, on inputs that bring out its optional keys too.
func jsonKeysOf(t *testing.T, v version) []string {
	s, _ := newShell(t, v).serve()
	makeBatches(s, "live")
	s.startWorker("--stream-bytes", "1MiB", "--share-writable", "lab="+s.dir)
	awaitWorkers(s, 1)
	watcher := s.start("results", "--data", "--log-level", "info")
	watcher.await("watching")

	var keys []string
	record := func(command, output string) {
		for line := range strings.Lines(output) {
			if strings.HasPrefix(line, "{") {
				keys = append(keys, keysOf(command+": ", decodeJSON[any](t, line))...)
			}
		}
	}
	const exitFailed, exitFlagged = 1, 3
	record("submit", s.fftq("submit", "table.csv", "--op", "psd", "--fc", "1e6", "-o", "out.npy", "--json"))
	record("submit, flagged", s.expect(exitFlagged, s.program(), "submit", "nan.npy", "--json").stdout)
	record("submit of a folder", s.expect(exitFailed, s.program(), "submit", "folder", "-o", "outputs/", "--json").stdout)
	record("submit --every", s.fftq("submit", "live.f32", "--op", "psd", "--fs", "1000", "--every", "1s", "--json"))
	record("run", s.fftq("run", "table.csv", "--engine", "cpu", "--json"))
	record("collect", s.fftq("collect", s.detach("table.csv"), "-o", "out.npy", "--json"))

	// These give a result with a blob, one with a file, and one with an error.
	s.fftq("submit", "large.npy")
	s.fftq("submit", "short.npy", "-o", "out.npy", "--share-writable", "lab="+s.dir)
	s.expect(exitFailed, s.program(), "submit", "short.npy", "--share", "unknown="+s.dir)
	watcher.await(`"denied".*\n`)
	record("results", watcher.output())
	record("status", s.fftq("status", "--json"))
	return keys
}

// keysOf lists the path and the type of every value in a JSON document.
func keysOf(path string, value any) []string {
	var keys []string
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			keys = append(keys, keysOf(path+"."+key, member)...)
		}
	case []any:
		for _, element := range value {
			keys = append(keys, keysOf(path+"[]", element)...)
		}
	}
	return append(keys, fmt.Sprintf("%s (%s)", path, jsonType(value)))
}

func jsonType(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "list"
	case float64:
		return "number"
	case nil:
		return "null"
	}
	return fmt.Sprintf("%T", value)
}
