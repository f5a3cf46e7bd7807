//go:build !amd64

package bulk

const canBypassCache = false

func copyBypassingCache(dst, src []byte) { copy(dst, src) }
