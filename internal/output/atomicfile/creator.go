package atomicfile

import (
	"os"
	"strings"
	"sync"
)

// A Creator creates files, and removes the hidden ones that killed commands left for the same outputs.
// It lists each folder only once, so that the time to fill a folder does not grow with the square of its size.
// The zero value is ready, and goroutines may share it.
type Creator struct {
	mu sync.Mutex
	// hidden has the hidden files that each folder had at first, by the folder and then by the prefix of their names.
	hidden map[string]map[string][]string
}

func (c *Creator) removeAbandoned(dir, prefix string) {
	for _, name := range c.takeHidden(dir, prefix) {
		if !isLocked(dir + name) {
			_ = os.Remove(dir + name) // it may belong to another user
		}
	}
}

func (c *Creator) takeHidden(dir, prefix string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hidden == nil {
		c.hidden = map[string]map[string][]string{}
	}
	if c.hidden[dir] == nil {
		c.hidden[dir] = listHidden(dir)
	}
	names := c.hidden[dir][prefix]
	delete(c.hidden[dir], prefix)
	return names
}

func listHidden(dir string) map[string][]string {
	byPrefix := map[string][]string{}
	entries, _ := os.ReadDir(dir + ".") // if this fails, creating the file will report the error
	for _, entry := range entries {
		name := entry.Name()
		if IsTemporary(name) && entry.Type().IsRegular() {
			prefix := name[:strings.LastIndexByte(name, '-')+1]
			byPrefix[prefix] = append(byPrefix[prefix], name)
		}
	}
	return byPrefix
}
