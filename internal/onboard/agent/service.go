package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"
)

// LoadConfig reads the file at path. If that is empty, it reads the default file under root, which may be missing.
// The pipeline's settings are flags of jetlag run, which only the command line knows, so checkRunFlags judges them.
// It reads the budgets file too, whose error is left in the result.
func LoadConfig(path, root string, checkRunFlags func(args []string) error) (Config, error) {
	config, err := loadSettings(path, root, checkRunFlags)
	if err != nil {
		return Config{}, err
	}
	config.Budgets = loadBudgets(config.Budgets.Path, root)
	return config, nil
}

func loadSettings(path, root string, checkRunFlags func(args []string) error) (Config, error) {
	isDefault := path == ""
	path = cmp.Or(path, filepath.Join(root, DefaultConfig))
	file, err := os.Open(path)
	if isDefault && errors.Is(err, fs.ErrNotExist) {
		return Defaults(), nil
	}
	if err != nil {
		return Config{}, fmt.Errorf("reading the configuration: %w", err)
	}
	defer file.Close()
	config, err := ReadConfig(file)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	if err := checkRunFlags(config.Pipeline.Args()); err != nil {
		return Config{}, fmt.Errorf("%s: pipeline, whose settings are flags of jetlag run: %w", path, err)
	}
	return config, nil
}

// Serve is like [Run], for a process that is nothing but the agent. It returns after SIGINT or SIGTERM.
func Serve(o Options) error {
	// With more, most of the agent's time goes to threads that wake only to look for work.
	runtime.GOMAXPROCS(1)
	// Each second's summary is garbage, which would double the heap.
	debug.SetGCPercent(25)
	// A log that has gone away must not end the recording.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	o.Reload = reload
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	return Run(ctx, o)
}
