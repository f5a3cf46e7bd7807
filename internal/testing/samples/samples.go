// Package samples finds, for tests, the sample files that other programs wrote.
package samples

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// Path returns where a sample is, for a test of a package in one of internal's groups.
// It skips the test if the samples are absent.
func Path(t *testing.T, name string) string {
	t.Helper()
	dir, err := filepath.Abs("../../../../shared/samples")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		t.Skipf("the sample files are not part of the repository: %v", err)
	}
	return filepath.Join(dir, name)
}

// Expected returns NumPy's account of each sample.
func Expected[T any](t *testing.T) (all []T) {
	t.Helper()
	text, err := os.ReadFile(Path(t, "expected.json"))
	if err := errors.Join(err, json.Unmarshal(text, &all)); err != nil {
		t.Fatal(err)
	}
	return all
}
