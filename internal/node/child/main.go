package child

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"go.uber.org/zap"

	"github.com/fftq/fftq/internal/device"
	"github.com/fftq/fftq/internal/device/cpu"
	"github.com/fftq/fftq/internal/engine"
	"github.com/fftq/fftq/internal/output/logs"
	"github.com/fftq/fftq/worker"
)

// GPUs gives access to the machine's GPUs. In fftq-cuda, these are the functions of package gpu.
type GPUs struct {
	Count    func() (int, error)
	Identify func(ordinal int) (bus, uuid string, err error)
	Open     func(ordinal int) (*device.Handle, error)
}

// Main runs the program and returns its exit status.
func Main(args []string, gpus GPUs) int {
	var err error
	command, argument, _ := strings.Cut(strings.Join(args, " "), " ")
	switch command {
	case "test":
		ordinal, _ := strconv.Atoi(argument) // fftq always passes a number
		err = testGPU(gpus, ordinal)
	case "count":
		err = countGPUs(gpus)
	case "work":
		err = workOnGPU(gpus)
	default:
		fmt.Fprintln(os.Stderr, "fftq-cuda is started by `fftq worker` and `fftq run`; keep it beside fftq, or on PATH")
		return 2
	}
	if err != nil {
		sendToParent(Event{
			Error:    err.Error(),
			GPUFault: errors.Is(err, device.ErrFault),
			Watchdog: errors.Is(err, device.ErrWatchdog),
		})
		return 1
	}
	return 0
}

func sendToParent(e Event) {
	// This fails only if the parent is gone. Standard input then ends too, and the child exits.
	_ = json.NewEncoder(os.Stdout).Encode(e)
}

func countGPUs(gpus GPUs) error {
	count, err := gpus.Count()
	if err != nil {
		return err
	}
	identities := make([]Identity, count)
	for gpu := range identities {
		// A GPU that cannot say who it is fails its self-test, and must not hide the others.
		identities[gpu].Bus, identities[gpu].UUID, _ = gpus.Identify(gpu)
	}
	sendToParent(Event{GPUs: identities})
	return nil
}

func workOnGPU(gpus GPUs) error {
	var config Config
	input := json.NewDecoder(os.Stdin)
	input.DisallowUnknownFields()
	if err := input.Decode(&config); err != nil {
		return fmt.Errorf("fftq-cuda cannot read its settings; use the one that was built with this fftq: %w", err)
	}

	// A closing terminal sends SIGHUP to the parent too. The parent then asks for a drain, unless it runs under nohup.
	signal.Ignore(syscall.SIGHUP)
	signalled, stopListening := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stopListening()
	// Signals stay caught during a drain. One that is sent to the whole process group
	// can arrive after the parent's request, and would otherwise kill the child.
	ctx, drain := context.WithCancel(signalled)
	defer drain()
	go func() {
		for input.Decode(new(any)) == nil {
			drain()
		}
		os.Exit(1) // the input has ended, so the parent is gone
	}()

	// The device is never closed: the process exits next, and closing a hung GPU would block that.
	gpu, err := gpus.Open(config.GPU)
	if err != nil {
		return fmt.Errorf("%w: %w", device.ErrFault, err)
	}
	log := logs.New(os.Stderr, config.LogLevel).With(zap.Int("gpu", config.GPU))
	return config.Work(ctx, log, gpu, sendToParent)
}

func testGPU(gpus GPUs, ordinal int) error {
	handle, err := gpus.Open(ordinal)
	if err != nil {
		return err
	}
	gpu := device.Unwrap(handle)
	host := cpu.New()
	if err := engine.SelfTest(context.Background(), gpu, host); err != nil {
		return err
	}
	info := worker.Info{Engine: gpu.Info().Engine, Device: gpu.Info().Name}
	info.LaunchBudget, info.Watchdog = engine.New(gpu, host, engine.Options{}).Limits()
	sendToParent(Event{Ready: &info})
	return nil
}
