// The Go probe: ROS 2's rcl through cgo. docs/probe-contract.md says what it has to do.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"

	"rosbench/probe/internal/clock"
	"rosbench/probe/internal/harness"
	"rosbench/probe/internal/process"
	"rosbench/probe/internal/record"
	"rosbench/probe/internal/ros"
	"rosbench/probe/internal/table"
	"rosbench/probe/internal/trial"
)

const contract = 1

// Only a lock that is taken here keeps main on the main thread, which load needs.
func init() { runtime.LockOSThread() }

func main() {
	began, arguments := clock.Now(), os.Args[1:]
	var err error
	switch {
	case len(arguments) > 0 && arguments[0] == "--describe":
		err = describe(arguments[1:])
	case len(arguments) == 3 && arguments[0] == "--once":
		err = once(arguments[1], arguments[2], began)
	case len(arguments) == 3:
		err = run(arguments[0], arguments[1], arguments[2])
	default:
		const usage = "usage: %s --describe [TYPE...] | --once TABLE STAMPS | TABLE CONTROL_FD RECORDS_FD\n"
		fmt.Fprintf(os.Stderr, usage, os.Args[0])
		os.Exit(2)
	}
	if err != nil {
		if !errors.Is(err, harness.ErrGone) {
			fmt.Fprintln(os.Stderr, "probe:", err)
		}
		os.Exit(1)
	}
}

func describe(ownTypes []string) error {
	examined := map[string]any{}
	for _, name := range ownTypes {
		examined[name] = map[string]any{
			"fault":      "this probe takes no other types",
			"has_header": false, "holds_id": false, "takes_size": false, "bytes": 0,
		}
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{
		"contract":  contract,
		"stack":     "go",
		"layouts":   []string{"per-node", "single"},
		"executors": ros.Executors,
		"types":     ros.Types(),
		"own_types": examined,
		"runtime":   runtime.Version(),
	})
}

// load reads the table, and does what has to come before all else.
func load(path string) (*table.Table, error) {
	defer runtime.UnlockOSThread()
	if err := process.GuardAgainstSpinning(); err != nil {
		return nil, err
	}
	t, err := table.Load(path)
	if err == nil && t.TimerSlack > 0 {
		err = process.SpreadTimerSlack(t.TimerSlack)
	}
	return t, err
}

func run(path, controlFD, recordsFD string) error {
	t, err := load(path)
	if err != nil {
		return err
	}
	control, err := strconv.Atoi(controlFD)
	if err != nil {
		return fmt.Errorf("CONTROL_FD: %w", err)
	}
	records, err := strconv.Atoi(recordsFD)
	if err != nil {
		return fmt.Errorf("RECORDS_FD: %w", err)
	}
	ring, err := record.Map(records)
	if err != nil {
		return err
	}
	return trial.Run(t, os.NewFile(uintptr(control), "the control socket"), ring)
}

// once adds one line of JSON to the file of stamps.
func once(path, stampsPath string, began int64) error {
	t, err := load(path)
	if err != nil {
		return err
	}
	stamps := trial.Stamps{Began: began}
	if err := trial.Once(t, &stamps); err != nil {
		return err
	}
	stamps.Ended = clock.Now()
	file, err := os.OpenFile(stampsPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	return json.NewEncoder(file).Encode(stamps)
}
