package worker

// A worker may lack a share that a job names, or have smaller limits than others. It then leaves the job to them.

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/output/atomicfile"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// lackError says why this worker cannot do a job that another one might.
type lackError struct {
	need    queue.Need
	refusal *schema.Error // the job's answer, if no worker can
}

func (e *lackError) Error() string { return e.refusal.Error() }

// anyWorkersJobBytes is more than any worker's --max-job-bytes.
const anyWorkersJobBytes = 1 << 40

// validate checks a job against the format. A job that is only over this worker's limit passes, with that refusal in overLimit.
func (w *worker) validate(job *schema.Job) (sizes schema.Sizes, overLimit *schema.Error, err error) {
	sizes, err = w.engine.Validate(job)
	refusal := asRefusal(err)
	if refusal == nil || refusal.Code != schema.TooLarge {
		return sizes, nil, err
	}
	sizes, err = job.Validate(anyWorkersJobBytes)
	if err != nil && asRefusal(err).Code == schema.TooLarge {
		err = refusal // it names the limit that the user knows
	}
	return sizes, refusal, err
}

// checkAble refuses a valid job that this worker cannot do. The error is a *lackError if another worker might.
func (w *worker) checkAble(group string, job *schema.Job, memory int, overLimit *schema.Error) error {
	need := queue.Need{Group: group, Memory: memory}
	for _, input := range place.Inputs(job) {
		if input.File != nil && !slices.Contains(need.Shares, input.File.Share) {
			need.Shares = append(need.Shares, input.File.Share)
		}
	}
	if job.Output != nil {
		need.Writable = job.Output.Share
	}
	refusal := cmp.Or(w.lackOfShares(&need), overLimit, w.lackOfMemory(&need))
	if refusal == nil {
		return nil
	}
	if denial := checkPaths(job); denial != nil {
		return denial
	}
	need.JobBytes = sort.Search(anyWorkersJobBytes, func(limit int) bool {
		_, err := job.Validate(limit)
		return err == nil
	})
	return &lackError{need: need, refusal: refusal}
}

// checkPaths refuses the paths that every worker would, whatever its shares hold.
func checkPaths(job *schema.Job) error {
	deny := func(f *schema.File, why string) error {
		return &schema.Error{Code: schema.Denied, Message: fmt.Sprintf("%.200q in share %.64q: %s", f.Path, f.Share, why)}
	}
	files := []*schema.File{job.Output}
	for _, input := range place.Inputs(job) {
		files = append(files, input.File)
	}
	for _, f := range files {
		if f != nil && !filepath.IsLocal(f.Path) {
			return deny(f, "the path leaves the share")
		}
	}
	if job.Output != nil && !atomicfile.IsTemporary(filepath.Base(job.Output.Path)) {
		return deny(job.Output, "a worker writes only to a producer's temporary output, .fftq-*.tmp")
	}
	return nil
}

func (w *worker) lackOfShares(need *queue.Need) *schema.Error {
	lack := func(what, share, flag string) *schema.Error {
		return &schema.Error{Code: schema.Denied, Message: fmt.Sprintf(
			"a worker %s the share %.64q; start one with %s NAME=DIR, or submit without that flag", what, share, flag)}
	}
	for _, share := range need.Shares {
		if w.shares.Readable[share] == "" && w.shares.Writable[share] == "" {
			return lack("lacks", share, "--share")
		}
	}
	switch {
	case need.Writable == "" || w.shares.Writable[need.Writable] != "":
		return nil
	case w.shares.Readable[need.Writable] != "":
		return lack("may only read", need.Writable, "--share-writable")
	}
	return lack("lacks", need.Writable, "--share-writable")
}

func (w *worker) lackOfMemory(need *queue.Need) *schema.Error {
	limit := w.memory.total + w.engine.ExtraMemoryAlone()
	if need.Memory <= limit {
		return nil
	}
	return &schema.Error{Code: schema.TooLarge, Message: fmt.Sprintf(
		"the job needs %s of memory, and --memory leaves %s for a job; raise it, or use shorter or fewer arrays",
		humanize.IBytes(uint64(need.Memory)), humanize.IBytes(uint64(limit)))}
}

func (w *worker) meets(need *queue.Need) bool {
	return need.JobBytes <= w.maxJobBytes && w.lackOfShares(need) == nil && w.lackOfMemory(need) == nil
}

// noteLack publishes what the worker lacks. It returns the job's refusal if no worker that has it has turned up in time, and otherwise nil.
func (w *worker) noteLack(r *route, lack *lackError) *schema.Error {
	if w.isAlone || !r.queue.KeepsMarks() {
		return w.nameLacking(r, lack)
	}
	mark := queue.UnmetNeed{Need: lack.need, Worker: w.name, Cause: lack.refusal.Message}
	since, isNew := r.unmet.note(mark, time.Now())
	if isNew {
		r.queue.MarkUnmet(mark, r.jobs.AckWait())
	}
	if r.unmet.isFirstWarning(mark.Group) {
		w.log.Warn("leaving jobs to other workers", zap.String("queue", r.queue.Name), zap.String("why", mark.Cause))
	}
	if v := r.view.Load(); v.Began.Sub(since) < r.jobs.AckWait() || v.Marks.IsMet(&lack.need) {
		return nil
	}
	return w.nameLacking(r, lack)
}

// lackOf returns why no worker can do some job of a group, or "" if none is known to be so.
func (r *route) lackOf(group string) string {
	v := r.view.Load()
	for _, need := range v.unmet {
		if need.Group == group && !v.Marks.IsMet(&need.Need) {
			return need.Cause
		}
	}
	return ""
}

// maxNamed bounds the workers that a refusal names, so that it fits in a result.
const maxNamed = 3

// nameLacking returns the job's refusal, with the names of the workers that cannot do it.
func (w *worker) nameLacking(r *route, lack *lackError) *schema.Error {
	var others []string
	for _, other := range r.view.Load().unmet {
		if other.Worker == w.name || other.Key() != lack.need.Key() {
			continue
		}
		named := fmt.Sprintf("%.60q", other.Worker)
		if other.Cause != lack.refusal.Message {
			named += fmt.Sprintf(" (%.100s)", other.Cause)
		}
		others = append(others, named)
	}
	slices.Sort(others)
	if len(others) > maxNamed {
		others = append(others[:maxNamed], fmt.Sprintf("%d more", len(others)-maxNamed))
	}
	names := strings.Join(append([]string{fmt.Sprintf("%.60q", w.name)}, others...), ", ")
	return &schema.Error{Code: lack.refusal.Code, Message: fmt.Sprintf("%s; no worker that can do the job has turned up, only %s", lack.refusal.Message, names)}
}

// leave decides what becomes of a job that this worker cannot do. It returns errLeft, or the job's refusal.
func (w *worker) leave(t *task, lack *lackError) error {
	r := t.route
	refusal := w.noteLack(r, lack)
	marks := r.view.Load().Marks
	switch {
	case t.job.Direct && !marks.IsMet(&lack.need):
		// Its producer then stores the samples, in smaller jobs that may fit.
		return notSent("%s", lack.refusal.Message)
	case refusal != nil && (w.isAlone || !r.queue.KeepsMarks() || marks.Age(t.message) >= r.jobs.AckWait()):
		return refusal
	}
	r.unmet.noteLeft(lack.need.Group, time.Now())
	return errLeft
}

// markNeeds repeats the marks of what this worker lacks, and of what it has that others lack.
func (w *worker) markNeeds(r *route, v *view) {
	ackWait := r.jobs.AckWait()
	isDue := time.Since(r.needsMarked) > ackWait/4
	if isDue {
		r.needsMarked = time.Now()
	}
	own := r.unmet.current(v.Backlog, ackWait)
	for _, need := range own {
		if isDue {
			r.queue.MarkUnmet(need, ackWait)
		}
	}
	for _, other := range v.unmet {
		_, lacksToo := own[other.Key()] // its own estimate of the memory may be higher
		if (isDue || !v.Marks.IsMet(&other.Need)) && !lacksToo && other.Worker != w.name && w.meets(&other.Need) {
			r.queue.MarkMet(&other.Need, ackWait)
		}
	}
}
