package device

import (
	"fmt"
	"time"
)

// guarded is a device whose Run has a time limit.
type guarded struct {
	Device
	limit time.Duration
	hung  func(error)
}

// Guard calls hung, with an ErrFault, when a launch has not returned after
// limit. Nothing can interrupt such a launch, but its job can go elsewhere.
func Guard(d Device, limit time.Duration, hung func(error)) Device { return &guarded{d, limit, hung} }

func (g *guarded) Run(l *Launch) (time.Duration, error) {
	timer := time.AfterFunc(g.limit, func() {
		g.hung(fmt.Errorf("%w: a launch has hung for %v", ErrFault, g.limit))
	})
	defer timer.Stop()
	return g.Device.Run(l)
}
