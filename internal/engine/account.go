package engine

import (
	"context"

	"github.com/fftq/fftq/internal/engine/schedule"
)

// Account is a group of jobs. While the device is busy, accounts share it by their weights, however many
// jobs each has in Run. An account earns nothing while it is idle. Jobs with no account share one.
type Account = schedule.Account

// NewAccount returns an account of weight 1. It needs no closing.
func NewAccount() *Account { return schedule.NewAccount() }

// WithAccount returns a context for Run, whose job is charged to the account.
func WithAccount(ctx context.Context, a *Account) context.Context {
	return schedule.WithAccount(ctx, a)
}
