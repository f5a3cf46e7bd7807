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

// GPUs is the machine's GPUs, as package gpu offers them.
type GPUs struct {
	Count func() (int, error)
	Open  func(ordinal int) (*device.Handle, error)
}

// Main runs the program and returns its exit status.
func Main(args []string, gpus GPUs) int {
	var err error
	command, number, _ := strings.Cut(strings.Join(args, " "), " ")
	switch command {
	case "test":
		ordinal, _ := strconv.Atoi(number) // fftq has written it
		err = test(gpus, ordinal)
	case "count":
		var count int
		if count, err = gpus.Count(); err == nil {
			say(Event{GPUs: count})
		}
	case "work":
		err = work(gpus)
	default:
		fmt.Fprintln(os.Stderr, "fftq-cuda is started by `fftq worker` and `fftq run`; keep it beside fftq, or on PATH")
		return 2
	}
	if err != nil {
		say(Event{Error: err.Error(), GPUFault: errors.Is(err, device.ErrFault), Watchdog: errors.Is(err, device.ErrWatchdog)})
		return 1
	}
	return 0
}

func say(e Event) {
	_ = json.NewEncoder(os.Stdout).Encode(e) // fails only if the parent is gone, which ends the input too
}

func work(gpus GPUs) error {
	var config Config
	input := json.NewDecoder(os.Stdin)
	input.DisallowUnknownFields()
	if err := input.Decode(&config); err != nil {
		return fmt.Errorf("fftq-cuda cannot read its settings; use the one that was built with this fftq: %w", err)
	}
	signal.Ignore(syscall.SIGHUP) // a closing terminal tells the parent too, which asks for a drain unless it is under nohup
	signalled, stopListening := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stopListening()
	// A drain keeps listening: a signal to the whole group may come after the parent's request, and would then kill.
	ctx, drain := context.WithCancel(signalled)
	defer drain()
	go func() {
		for input.Decode(new(any)) == nil {
			drain()
		}
		os.Exit(1)
	}()

	// The device is never closed: the process ends next, and a GPU that has hung would keep it from ending.
	gpu, err := gpus.Open(config.GPU)
	if err != nil {
		return fmt.Errorf("%w: %w", device.ErrFault, err)
	}
	return config.Work(ctx, logs.New(os.Stderr, config.LogLevel).With(zap.Int("gpu", config.GPU)), gpu, say)
}

func test(gpus GPUs, ordinal int) error {
	gpu, err := gpus.Open(ordinal)
	if err != nil {
		return err
	}
	main, host := device.Unwrap(gpu), cpu.New()
	if err := engine.SelfTest(context.Background(), main, host); err != nil {
		return err
	}
	info := worker.Info{Engine: main.Info().Engine, Device: main.Info().Name}
	info.LaunchBudget, info.Watchdog = engine.New(main, host, engine.Options{}).Limits()
	say(Event{Ready: &info})
	return nil
}
