package schema

import (
	"errors"
	"fmt"

	"github.com/fftq/fftq/internal/op"
)

// Code says why a job failed.
type Code string

// The error codes.
const (
	BadJob      Code = "bad_job"      // the job is malformed or contradicts itself
	Unsupported Code = "unsupported"  // an unknown version, key, operation or dtype
	TooLarge    Code = "too_large"    // the job or its result is over a limit
	NotFound    Code = "not_found"    // data that the job names is missing
	Denied      Code = "denied"       // the job names data that it may not use
	DeviceError Code = "device_error" // the device refused the work
	Poisoned    Code = "poisoned"     // the job keeps killing workers
	Busy        Code = "busy"         // the worker has no capacity for a call now
	NotSent     Code = "not_sent"     // a direct transfer did not take place, or broke
	Cancelled   Code = "cancelled"    // the job's batch was cancelled
	NotWritten  Code = "not_written"  // the output could not be written to its file, as on a full disk
)

// Error is the reason that a job has no output. Its message names the key or
// the limit, and what would work.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

func errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// refusal returns a reason to refuse a job as an *Error. Its code is BadJob, unless package op has chosen another.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	if reason, ok := errors.AsType[*op.Error](err); ok {
		return &Error{Code: Code(reason.Code), Message: reason.Message}
	}
	return &Error{Code: BadJob, Message: err.Error()}
}
