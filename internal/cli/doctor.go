package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/fftq/fftq/internal/node/monitor"
	"github.com/fftq/fftq/internal/output/report"
	"github.com/fftq/fftq/internal/version"
)

type doctorCommand struct {
	Queue  []string    `group:"Queue" default:"default" placeholder:"NAME" help:"The queues to check (default: ${default})."`
	Server serverFlags `embed:"" group:"Queue"`
}

// Run prints each group of findings as soon as it has them, since the next can take a while.
func (c *doctorCommand) Run(p *program) error {
	printFindings(p.stdout, monitor.Finding{Verdict: monitor.OK, Topic: "fftq", Text: "version " + version.String()})
	printFindings(p.stdout, monitor.CheckCPU())
	gpuFindings := monitor.CheckGPUs(p.ctx)
	printFindings(p.stdout, gpuFindings...)
	serverFindings := monitor.CheckServer(p.ctx, c.Server.server(), c.Queue)
	printFindings(p.stdout, serverFindings...)

	problems := 0
	for _, finding := range slices.Concat(gpuFindings, serverFindings) {
		if finding.Verdict == monitor.Problem {
			problems++
		}
	}
	if problems > 0 {
		return fmt.Errorf("problems found: %d", problems)
	}
	return nil
}

func printFindings(w io.Writer, findings ...monitor.Finding) {
	for _, finding := range findings {
		fmt.Fprintf(w, "%-8s %-12s %s\n", finding.Verdict, finding.Topic, report.Printable(finding.Text))
	}
}
