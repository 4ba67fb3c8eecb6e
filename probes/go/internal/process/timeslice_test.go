package process

import (
	"testing"
	"time"
)

func yieldsIn(span, period time.Duration) (yields int, longest time.Duration) {
	var slice TimeSlice
	last := time.Hour
	for now := last; now < time.Hour+span; now += period {
		if slice.Ending(int64(now)) {
			if now-last > longest {
				longest = now - last
			}
			yields, last = yields+1, now
		}
	}
	return yields, longest
}

func TestAFastLoopYieldsWithinEachSliceAndNoMoreThanTwice(t *testing.T) {
	for _, period := range []time.Duration{100 * time.Microsecond, time.Millisecond, 5 * time.Millisecond} {
		if yields, longest := yieldsIn(time.Second, period); yields < 100 || yields > 200 || longest >= 10*time.Millisecond {
			t.Errorf("every %v: %d yields, up to %v apart", period, yields, longest)
		}
	}
}

func TestASlowLoopNeverYields(t *testing.T) {
	if yields, _ := yieldsIn(time.Second, 20*time.Millisecond); yields != 0 {
		t.Errorf("%d yields", yields)
	}
}
