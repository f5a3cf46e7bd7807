package e2e

import "testing"

func TestSignalFilesAgainstSciPy(t *testing.T) {
	t.Parallel()
	checkOutputsAgainstSciPy(t, "signals")
}

func TestAxesOfArchivesAgainstSciPy(t *testing.T) {
	t.Parallel()
	checkOutputsAgainstSciPy(t, "axes")
}
