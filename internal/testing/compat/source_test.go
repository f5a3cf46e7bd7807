package compat

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestGoAPI(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		for _, pkg := range []string{"schema", "producer", "worker", "gpu"} {
			for _, change := range incompatibleChanges(t, released, today, pkg) {
				t.Errorf("package %s has an incompatible change: %s", pkg, change)
			}
		}
		// worker.Device and gpu.Device are aliases of device.Handle. apidiff compares only
		// the name of another package's type, so its methods need a look of their own.
		aboutHandle := regexp.MustCompile(`^(\(\*)?Handle\b`)
		for _, change := range incompatibleChanges(t, released, today, "internal/device") {
			if aboutHandle.MatchString(change) {
				t.Errorf("worker.Device and gpu.Device have an incompatible change: %s", change)
			}
		}
	})
}

// incompatibleChanges returns apidiff's findings for one package.
func incompatibleChanges(t *testing.T, released, today version, pkg string) []string {
	apidiff := os.Getenv("FFTQ_TEST_APIDIFF")
	// These are the flags of `make build`, so that its compiled packages are used again.
	shared := "GOFLAGS=" + os.Getenv("GOFLAGS") + " -trimpath -buildvcs=false"
	goFlags := []string{"CGO_ENABLED=0", shared}
	if pkg == "gpu" {
		goFlags = []string{"CGO_ENABLED=1", shared + " -tags=cuda,netgo,osusergo"}
	}
	inTree := func(v version) shell {
		return shell{t: t, version: v, dir: v.root, env: os.Environ()}.with(goFlags...)
	}
	releasedAPI := filepath.Join(t.TempDir(), "api")
	inTree(released).expect(0, apidiff, "-w", releasedAPI, "./"+pkg)
	// apidiff exits with 0 whatever it finds.
	report := inTree(today).expect(0, apidiff, "-incompatible", "-allow-internal", releasedAPI, "./"+pkg).stdout
	var changes []string
	for line := range strings.Lines(report) {
		changes = append(changes, strings.TrimSpace(strings.TrimPrefix(line, "- ")))
	}
	return changes
}

func TestPythonNames(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		names := func(v version) []string {
			return decodeJSON[[]string](t, newShell(t, v).python("names.py"))
		}
		checkKept(t, "Python name", names(released), names(today))
	})
}

// Package schema's own tests hold today's codec to these files.
func TestGoldenMessages(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, today version) {
		files, err := filepath.Glob(released.path("schema/testdata/*.msgpack"))
		must(t, err)
		if len(files) == 0 {
			t.Fatal("the release has no golden message")
		}
		for _, file := range files {
			name := "schema/testdata/" + filepath.Base(file)
			if !bytes.Equal(readFile(t, file), readFile(t, today.path(name))) {
				t.Errorf("the released golden message %s has changed", name)
			}
		}
	})
}
