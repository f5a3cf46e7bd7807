package producer

import "errors"

// ErrCancelled is in the error of a call whose batch someone has cancelled, as `fftq cancel` does. Test for it with errors.Is.
var ErrCancelled = errors.New("cancelled")
