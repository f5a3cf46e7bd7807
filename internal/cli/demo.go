package cli

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/producer"
	"github.com/fftq/fftq/schema"
)

const (
	demoArrays = 23
	demoPoints = 256
)

type demoCommand struct {
	Local localFlags `embed:""`
}

func (c *demoCommand) Run(p *program) error {
	random := rand.New(rand.NewPCG(demoArrays, demoPoints))
	values := make([]float64, 2*demoArrays*demoPoints) // real and imaginary, in turn
	for i := range values {
		values[i] = 2*random.Float64() - 1
	}
	data, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		return err
	}
	input := schema.Array{DType: schema.Complex128, Shape: []int{demoArrays, demoPoints}, Data: data}

	return c.Local.run(p, func(ctx context.Context, client *producer.Producer) error {
		single, err := client.Do(ctx, &schema.Job{Input: input, Precision: schema.Single})
		if err != nil {
			return err
		}
		double, err := client.Do(ctx, &schema.Job{Input: input, Precision: schema.Double})
		if err != nil {
			return err
		}
		return printDemo(p.stdout, single, double)
	})
}

func printDemo(w io.Writer, single, double *schema.Result) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%d arrays of %d points went through NATS to the %s (%s).\n\n",
		demoArrays, demoPoints, report.Printable(single.Run.Device), report.Printable(single.Run.Engine))
	fmt.Fprintf(&text, "%5s   %-37s   %s\n%5s", "", "single precision", "double precision", "array")
	text.WriteString(strings.Repeat("   roundtrip_l2  roundtrip_max  checksum", 2) + "\n")
	flagged := 0
	for i := range demoArrays {
		fmt.Fprintf(&text, "%5d", i)
		for _, m := range []*schema.Metrics{&single.Metrics, &double.Metrics} {
			fmt.Fprintf(&text, "   %12.1e  %13.1e  %8.1e", m.RoundtripL2[i], m.RoundtripMax[i], m.Checksum[i])
			if m.Status[i] != schema.ArrayOK {
				fmt.Fprintf(&text, " (%s)", m.Status[i])
				flagged++
			}
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "\n%d of %d transforms passed their checks.\n", 2*demoArrays-flagged, 2*demoArrays)
	if _, err := io.WriteString(w, text.String()); err != nil {
		return err
	}
	return flaggedError(flagged)
}
