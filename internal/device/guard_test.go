package device_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fftq/fftq/internal/device"
)

type slow struct {
	device.Device
	takes time.Duration
}

func (d slow) Run(*device.Launch) (time.Duration, error) {
	<-time.After(d.takes)
	return d.takes, nil
}

func TestGuardReportsOnlyAHungLaunch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for takes, want := range map[time.Duration]error{59 * time.Second: nil, 61 * time.Second: device.ErrFault} {
			hung := make(chan error, 1)
			d := device.Guard(slow{takes: takes}, time.Minute, func(err error) { hung <- err })
			if _, err := d.Run(nil); err != nil {
				t.Fatal(err)
			}
			var got error
			select {
			case got = <-hung:
			case <-time.After(time.Hour):
			}
			if !errors.Is(got, want) {
				t.Errorf("a launch of %v gave %v", takes, got)
			}
		}
	})
}
