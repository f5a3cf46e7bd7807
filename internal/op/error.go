package op

import "fmt"

// Error says why a job is refused. Package schema turns it into its own Error.
type Error struct {
	Code    string // one of schema's codes
	Message string
}

func (e *Error) Error() string { return e.Message }

func badJob(format string, args ...any) error {
	return &Error{Code: "bad_job", Message: fmt.Sprintf(format, args...)}
}

func tooLarge(format string, args ...any) error {
	return &Error{Code: "too_large", Message: fmt.Sprintf(format, args...)}
}

func unsupported(format string, args ...any) error {
	return &Error{Code: "unsupported", Message: fmt.Sprintf(format, args...)}
}
