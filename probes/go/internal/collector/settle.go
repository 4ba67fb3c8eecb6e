package collector

import "runtime"

// A heap whose goal is further off than this is left to grow.
const mostFilled = 256 << 20

var garbage *[1024]byte

// Settle collects once. Go does so at least every two minutes, so a real node has the collector's
// threads and tables. With fill, the heap first grows to its goal: at a low rate that takes hours,
// and would pass for a leak.
func Settle(fill bool) {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	if !fill || stats.NextGC > mostFilled {
		return
	}
	for left := 2 * int(stats.NextGC); left > 0; left -= len(garbage) {
		garbage = new([1024]byte)
		for index := range garbage {
			garbage[index] = 1
		}
	}
	runtime.GC()
}
