package monitor

// An idle worker drains too quickly to be seen draining, so by its silence alone a stopped worker looks like a killed one.
// A Watcher therefore keeps a request standing, and a worker answers it as it ends. A reply needs no permission of its own.

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
)

const (
	farewellSubject = micro.APIPrefix + ".FAREWELL." + serviceName
	// farewellKey is in the service's metadata if the worker answers on that subject.
	farewellKey = "farewell"

	// maxWatchers is how many watchers a worker answers: those that have asked last.
	maxWatchers = 32
	// requestStands is under the two minutes for which a server allows a reply by default.
	requestStands = time.Minute
	// farewellWait is the longest that a silent server holds up a worker's exit.
	farewellWait = 500 * time.Millisecond
)

// Farewell is the last message of a `fftq worker`.
type Farewell struct {
	Process string `json:"process"`
	Error   string `json:"error,omitzero"` // "" if it has drained
}

// farewell is a worker's side. Its zero value has nobody to tell.
type farewell struct {
	mu      sync.Mutex
	conn    *nats.Conn
	process string
	asked   *simplelru.LRU[string, standingRequest] // the last request of each watcher, by its inbox
}

type standingRequest struct {
	reply string
	at    time.Time
}

func (f *farewell) listen(conn *nats.Conn, process string) error {
	asked, err := simplelru.NewLRU[string, standingRequest](maxWatchers, nil)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.conn = conn
	f.process = process
	f.asked = asked
	_, err = conn.Subscribe(farewellSubject, f.remember)
	return err
}

func (f *farewell) remember(request *nats.Msg) {
	// The watcher chooses the reply's subject, and the worker may publish where the watcher may not.
	if strings.HasPrefix(request.Reply, "fft.") || strings.HasPrefix(request.Reply, "$") {
		return
	}
	lastDot := strings.LastIndex(request.Reply, ".")
	if lastDot < 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asked.Add(request.Reply[:lastDot], standingRequest{reply: request.Reply, at: time.Now()})
}

// say tells the watchers that this process ends. cause is nil if it has drained.
func (f *farewell) say(cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.conn == nil {
		return
	}
	message := Farewell{Process: f.process}
	if cause != nil {
		message.Error = fmt.Sprintf("%.300s", cause)
	}
	data, _ := json.Marshal(message) // strings cannot fail
	var replies []string
	for _, request := range f.asked.Values() {
		if time.Since(request.at) < requestStands {
			replies = append(replies, request.reply)
		}
	}
	for _, reply := range replies {
		_ = f.conn.Publish(reply, data) // a watcher that is not told shows the worker as lost
	}
	if len(replies) > 0 {
		_ = f.conn.FlushTimeout(farewellWait) // likewise
	}
}

// farewellInbox is a watcher's side.
type farewellInbox struct {
	conn    *nats.Conn
	inbox   string
	asks    int
	answers *nats.Subscription
}

// ask renews the standing request. Each has a subject of its own for the reply,
// because the server counts a second request with the same one as the worker's one allowed reply.
func (i *farewellInbox) ask() (err error) {
	if i.answers == nil {
		i.inbox = i.conn.NewInbox()
		if i.answers, err = i.conn.SubscribeSync(i.inbox + ".*"); err != nil {
			return err
		}
	}
	i.asks++
	return i.conn.PublishRequest(farewellSubject, fmt.Sprintf("%s.%d", i.inbox, i.asks), nil)
}

// take returns the farewells that have come since the last call.
func (i *farewellInbox) take() (farewells []Farewell) {
	if i.answers == nil {
		return nil
	}
	pending, _, _ := i.answers.Pending() // on a closed connection there are none
	for range pending {
		answer, err := i.answers.NextMsg(time.Millisecond)
		var farewell Farewell
		if err == nil && json.Unmarshal(answer.Data, &farewell) == nil {
			farewells = append(farewells, farewell)
		}
	}
	return farewells
}
