// The usual command line of a test binary, and what docs/suites/primitives.md adds to it.

package primitives

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"
)

const description = `{"contract": 1, "stack": "go-benchmark", "layouts": ["single"],
"executors": [], "types": [], "own_types": {}, "runtime": %q}`

var warmUp time.Duration

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "--describe" {
		fmt.Printf(description+"\n", runtime.Version())
		return
	}
	if seconds, err := strconv.ParseFloat(os.Getenv("ROSBENCH_WARMUP_S"), 64); err == nil {
		warmUp = time.Duration(seconds * float64(time.Second))
	}
	fmt.Printf("runtime: %s\ngomaxprocs: %d\n", runtime.Version(), runtime.GOMAXPROCS(0))
	m.Run()
	awaitInspection()
}

// The harness takes its evidence from /proc, and then closes its end.
func awaitInspection() {
	if fd, err := strconv.Atoi(os.Getenv("ROSBENCH_DONE_FD")); err == nil {
		harness := os.NewFile(uintptr(fd), "harness")
		if _, err := harness.WriteString("\n"); err == nil {
			_, _ = harness.Read(make([]byte, 1))
		}
	}
}

// measure runs the operation at least once untimed. The first call in a process warms up for longer.
func measure(b *testing.B, operation func()) {
	end := time.Now().Add(warmUp)
	warmUp = 0
	for operation(); time.Now().Before(end); {
		operation()
	}
	b.ReportAllocs()
	b.ResetTimer()
	began := cpuNanoseconds(b)
	for i := 0; i < b.N; i++ {
		operation()
	}
	used := cpuNanoseconds(b) - began
	b.StopTimer()
	b.ReportMetric(float64(used)/float64(b.N), "cpu-ns/op")
}

func cpuNanoseconds(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}
