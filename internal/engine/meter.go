package engine

import (
	"context"

	"github.com/fftq/fftq/internal/engine/schedule"
)

// Meter measures how busy a device is, and how long its launches take. Its zero value is ready to use.
type Meter = schedule.Meter

type meterKey struct{}

// WithMeter returns a context that carries a meter through worker.Run, whose options are public.
func WithMeter(ctx context.Context, m *Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

// MeterIn returns the context's meter, or nil if it has none.
func MeterIn(ctx context.Context) *Meter {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	return m
}
