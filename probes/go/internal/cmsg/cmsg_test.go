package cmsg

import (
	"fmt"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
)

// checkRoundTrips sends random messages through one C message, whose sizes therefore change.
func checkRoundTrips[T any](t *testing.T, native Type[T]) {
	_, buffer := native()
	var loaded T
	for seed := int64(0); seed < 20; seed++ {
		random, _ := quick.Value(reflect.TypeOf(loaded), rand.New(rand.NewSource(seed)))
		stored := random.Interface().(T)
		allocations := testing.AllocsPerRun(1, func() {
			buffer.Store(&stored)
			buffer.Load(&loaded)
		})
		if fmt.Sprint(stored) != fmt.Sprint(loaded) || allocations != 0 { // an empty slice may be nil
			t.Fatalf("%T, seed %d: %v allocations, and %v became %v", stored, seed, allocations, stored, loaded)
		}
	}
}

func TestEveryFieldSurvivesAndASecondTimeAllocatesNothing(t *testing.T) {
	checkRoundTrips(t, Image)
	checkRoundTrips(t, CompressedImage)
	checkRoundTrips(t, PointCloud2)
	checkRoundTrips(t, LaserScan)
	checkRoundTrips(t, JointState)
	checkRoundTrips(t, Imu)
	checkRoundTrips(t, Odometry)
	checkRoundTrips(t, Path)
	checkRoundTrips(t, Twist)
	checkRoundTrips(t, String)
}
