package worker

import (
	"errors"
	"fmt"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/schema"
)

// maxCrashes is the number of crash records at which a job is refused as poisoned.
// By then it has crashed five workers, because its first delivery leaves no record.
const maxCrashes = 4

// checkCrashes stores a crash record for a job that was delivered before, and refuses the job if it has too many.
func (w *worker) checkCrashes(t *task) error {
	record, crashes, err := t.route.queue.AddCrashRecord(w.working, t.message)
	t.crashRecord = record
	if err != nil || crashes < maxCrashes {
		return err
	}
	t.poisoned = true
	// The result should have the job's id and meta. But after eight crashes, assume that decoding is the cause, and skip it.
	if crashes <= 2*maxCrashes {
		t.job, _ = schema.DecodeJob(t.message.Data)
	}
	return &schema.Error{Code: schema.Poisoned, Message: fmt.Sprintf(
		"the job came back unanswered, and then %d workers died while it was all that they ran; their logs say why", crashes)}
}

// removeCrashRecords removes all the records of a job that has its answer.
func (w *worker) removeCrashRecords(t *task) {
	if t.crashRecord != nil {
		t.crashRecord.RemoveAll(w.working)
		t.crashRecord = nil
	}
}

// retractCrashRecord removes this worker's record of a job that it hands back.
// The record stays if the job is to blame: a fault of the device counts as a crash.
func (w *worker) retractCrashRecord(t *task, cause error) {
	if t.crashRecord != nil && !t.poisoned && !errors.Is(cause, device.ErrFault) {
		t.crashRecord.Remove(w.working)
	}
}
