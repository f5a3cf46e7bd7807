// Package compat checks that today's fftq breaks no released commit: its names
// still exist, its stores can be read, and its clients and workers work with
// today's. It has only tests, which `make compat` runs. See docs/upgrading.md.
package compat
