package schedule

import (
	"errors"
	"time"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/op/program"
	"github.com/fftq/fftq/internal/sample"
)

const (
	// safetyMargin covers what N log N leaves out: a prime length is 14 times slower than its neighbours.
	safetyMargin = 16

	firstTrialPoints = 64
	trialGrowth      = 4
)

// calibration predicts whether one row of a shape that has never run is safe to launch under a watchdog.
//
// A small launch is nearly all fixed cost, so it predicts a large one far too slow.
// Calibration therefore times trial transforms of growing size, until one predicts
// that the shape is safe. It runs a trial only if the one before predicts that it is safe too.
// Its caller holds the device's only lane.
type calibration struct {
	device  device.Device
	limit   time.Duration
	now     func() time.Time
	largest map[sample.Precision]trial
}

// trial is a round trip that has been timed.
type trial struct {
	points int
	took   time.Duration
	when   time.Time
}

func newCalibration(d device.Device, limit time.Duration, now func() time.Time) *calibration {
	return &calibration{device: d, limit: limit, now: now, largest: map[sample.Precision]trial{}}
}

func trialWork(points int) float64 { return 2 * program.NLogN(points) }

func (c *calibration) predictsSafe(t trial, work float64) bool {
	return float64(t.took)*safetyMargin*work/trialWork(t.points) <= float64(c.limit)
}

func (c *calibration) isSafe(precision sample.Precision, work float64) (bool, error) {
	if work <= trialWork(firstTrialPoints) {
		return true, nil
	}
	last := c.largest[precision]
	if c.now().Sub(last.when) > cooldown {
		last = trial{}
	}
	for {
		points := firstTrialPoints
		if last.points > 0 {
			if c.predictsSafe(last, work) {
				return true, nil
			}
			points = last.points * trialGrowth
			if trialWork(points) > work || !c.predictsSafe(last, trialWork(points)) {
				return false, nil
			}
		}
		var err error
		last, err = c.runTrial(precision, points)
		if errors.Is(err, device.ErrOutOfMemory) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		c.largest[precision] = last
	}
}

// runTrial times the second of two launches, since the first may load code.
func (c *calibration) runTrial(precision sample.Precision, points int) (trial, error) {
	p := program.Transform{N: device.ShapeOf(points)}.Alone(precision, true)
	input := device.Packed([]byte{1}, sample.Uint8, device.ShapeOf(1))
	output := make([]byte, points*precision.Complex().Size())
	took, err := c.device.Run(program.OneArray(p, input, output))
	if err == nil && took <= c.limit {
		took, err = c.device.Run(program.OneArray(p, input, output))
	}
	return trial{points: points, took: took, when: c.now()}, err
}
