package fleet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fftq/fftq/internal/node/child"
)

// uuidStart matches a GPU's UUID as nvidia-smi writes it, or its first characters.
var uuidStart = regexp.MustCompile(`(?i)^GPU-[-0-9a-f]{1,36}$`)

// CheckDevice returns an error unless the name has the form of a GPU's number or UUID.
func CheckDevice(name string) error {
	number, err := strconv.Atoi(name)
	switch {
	case err == nil && number < 0:
		return errors.New("--device must be 0 or more")
	case err != nil && !uuidStart.MatchString(name):
		return fmt.Errorf("--device %.60q is neither a number nor a UUID like GPU-5f3a9c1e; `fftq doctor` shows both for each GPU", name)
	}
	return nil
}

// choose returns the numbers of the named GPUs, in order and each once. With no names it returns all.
func choose(names []string, gpus []child.Identity) ([]int, error) {
	var chosen []int
	if len(names) == 0 {
		for gpu := range gpus {
			chosen = append(chosen, gpu)
		}
	}
	for _, name := range names {
		gpu, err := numberOf(name, gpus)
		if err != nil {
			return nil, fmt.Errorf("--device %s: %w", name, err)
		}
		chosen = append(chosen, gpu)
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

func numberOf(name string, gpus []child.Identity) (int, error) {
	if number, err := strconv.Atoi(name); err == nil {
		if number >= len(gpus) {
			return 0, fmt.Errorf("GPUs are numbered from 0, and this machine's last is %d", len(gpus)-1)
		}
		return number, nil
	}
	var matches []int
	var all []string
	for gpu, identity := range gpus {
		all = append(all, identity.UUID)
		if strings.HasPrefix(strings.ToLower(identity.UUID), strings.ToLower(name)) {
			matches = append(matches, gpu)
		}
	}
	if len(matches) != 1 {
		return 0, fmt.Errorf("it must begin just one UUID, and this machine has %s", strings.Join(all, ", "))
	}
	return matches[0], nil
}
