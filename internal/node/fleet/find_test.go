package fleet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestLibrariesAreFoundWhereverPipPutsThem(t *testing.T) {
	for name, site := range map[string]string{
		"virtual environment": "lib/python3.12/site-packages",
		"Debian":              "lib/python3/dist-packages",
		"Red Hat":             "lib64/python3.11/site-packages",
		"target":              "",
	} {
		t.Run(name, func(t *testing.T) {
			near := filepath.Join(t.TempDir(), "a [b]")
			far := t.TempDir()
			for _, file := range libraryFiles {
				writeFile(t, filepath.Join(near, site, file), "")
				writeFile(t, filepath.Join(far, site, file), "")
			}
			var want []string
			for _, wheel := range []string{"cu13", "cufft", "nvjitlink"} {
				want = append(want, filepath.Join(near, site, "nvidia", wheel, "lib"))
			}
			if got := libraryFolders(nil, []string{near, far}); !slices.Equal(got, want) {
				t.Errorf("under a prefix: got %q, want %q", got, want)
			}
			if got := libraryFolders([]string{filepath.Join(near, site)}, []string{far}); !slices.Equal(got, want) {
				t.Errorf("on PYTHONPATH: got %q, want %q", got, want)
			}
		})
	}
}

func TestLibrariesAreNotLoadedFromUnsafeFolders(t *testing.T) {
	open := t.TempDir()
	withColon := filepath.Join(t.TempDir(), "a:b")
	working := t.TempDir()
	for _, folder := range []string{open, withColon, working} {
		writeFile(t, filepath.Join(folder, libraryFiles[0]), "")
	}
	if err := os.Chmod(open, 0o777); err != nil {
		t.Fatal(err)
	}
	t.Chdir(working)
	roots := []string{open, withColon, "", "."}
	if got := libraryFolders(roots, roots); len(got) > 0 {
		t.Errorf("found %q", got)
	}
}

func TestChoiceBetweenTheBuildsOfAWheel(t *testing.T) {
	const (
		works     = `echo '{"GPUs": [{}]}'`
		oldDriver = `echo '{"Error": "the driver is too old"}'`
		noDriver  = `echo 'libcuda.so.1: cannot open shared object file'`
		noCuFFT13 = `echo 'libcufft.so.12: cannot open shared object file'`
		noCuFFT12 = `echo 'libcufft.so.11: cannot open shared object file'`
	)
	for name, c := range map[string]struct{ newer, older, program, cause string }{
		"both work":                {works, works, programName, ""},
		"old driver":               {oldDriver, works, olderProgramName, ""},
		"only CUDA 12's cuFFT":     {noCuFFT13, works, olderProgramName, ""},
		"no driver":                {noDriver, noDriver, "", "there is no NVIDIA driver"},
		"no cuFFT":                 {noCuFFT13, noCuFFT12, "", "there is no cuFFT; run `pip install"},
		"old driver and new cuFFT": {oldDriver, noCuFFT12, "", "for CUDA 13, the driver is too old. For CUDA 12, there is no cuFFT"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			writeFile(t, filepath.Join(folder, programName), "#!/bin/sh\n"+c.newer)
			writeFile(t, filepath.Join(folder, olderProgramName), "#!/bin/sh\n"+c.older)
			t.Setenv("PATH", folder)
			program, _, err := new(Fleet).findGPUs(t.Context())
			switch {
			case c.cause == "" && program != filepath.Join(folder, c.program):
				t.Errorf("got %q and %v, want %s", program, err, c.program)
			case c.cause != "" && (err == nil || !strings.HasPrefix(err.Error(), c.cause)):
				t.Errorf("got %v, want %s", err, c.cause)
			}
		})
	}
}
