package queue

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	attachedPrefix = "attached."
	// plainPrefix makes a group of the name of a producer of 0.1.0, whose tags are only that name, a dot and a number.
	plainPrefix = "plain."
)

// BatchKey names a batch, and says which tags are its own.
type BatchKey struct {
	// Group is attached.NAME, detached.ID or plain.NAME.
	Group string
	// Call is the number of one call of a library client. If it is "", the batch is the whole group.
	Call string
}

var (
	batchTag = regexp.MustCompile(`^(?:(attached\.[A-Z2-7]{26})(?:\.([0-9]{1,20}))?|(detached\.[a-z2-7]{26})(?:\..+)?)$`)
	plainTag = regexp.MustCompile(`^([A-Z2-7]{26}|[0-9a-f]{32})(?:\.[0-9]{1,20})?$`) // of Go, or of Python
	pythonID = regexp.MustCompile(`^[0-9a-f]{32}$`)
	batchID  = regexp.MustCompile(`^([a-z2-7]{26})(?:\.([0-9]{1,20}))?$`)
)

// BatchOfTag returns the narrowest batch that a tag can belong to. It returns false for a tag that is not of fftq's producers.
func BatchOfTag(tag string) (BatchKey, bool) {
	if match := batchTag.FindStringSubmatch(tag); match != nil {
		return BatchKey{Group: match[1] + match[3], Call: match[2]}, true
	}
	if match := plainTag.FindStringSubmatch(tag); match != nil {
		return BatchKey{Group: plainPrefix + match[1]}, true
	}
	return BatchKey{}, false
}

// BatchesOfID returns the batches that an id can stand for. An id does not show whether its batch is detached.
func BatchesOfID(id string) ([]BatchKey, error) {
	if pythonID.MatchString(id) {
		return []BatchKey{{Group: plainPrefix + id}}, nil
	}
	match := batchID.FindStringSubmatch(id)
	if match == nil {
		return nil, fmt.Errorf("%.64q is not a batch's id, which is 26 small letters and digits; `fftq batches` lists them", id)
	}
	attached := BatchKey{Group: attachedPrefix + strings.ToUpper(match[1]), Call: match[2]}
	if attached.Call != "" {
		return []BatchKey{attached}, nil
	}
	return []BatchKey{{Group: DetachedPrefix + id}, attached, {Group: plainPrefix + strings.ToUpper(id)}}, nil
}

// ID returns the batch's id, as users see it.
func (k BatchKey) ID() string {
	_, name, _ := strings.Cut(k.Group, ".")
	if k.Call != "" {
		name += "." + k.Call
	}
	return strings.ToLower(name)
}

// Tag returns what the batch's tags are, or begin with before a further dot.
func (k BatchKey) Tag() string {
	if k.Call == "" {
		return strings.TrimPrefix(k.Group, plainPrefix)
	}
	return k.Group + "." + k.Call
}

// IsDetached reports whether the batch outlives its producer.
func (k BatchKey) IsDetached() bool { return strings.HasPrefix(k.Group, DetachedPrefix) }

// Whole returns the batch that is all of this one's group.
func (k BatchKey) Whole() BatchKey { return BatchKey{Group: k.Group} }
