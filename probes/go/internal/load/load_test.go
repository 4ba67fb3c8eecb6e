package load

import (
	"encoding/json"
	"math"
	"os"
	"testing"
)

func TestTheControlLoopFollowsTheVectorsOfEveryLanguage(t *testing.T) {
	var vectors []struct {
		Period int64 `json:"period_ns"`
		Steps  int
		Q0     float64
	}
	text, err := os.ReadFile("../../../core/test/control-vectors.json")
	if err != nil || json.Unmarshal(text, &vectors) != nil || len(vectors) == 0 {
		t.Fatal("cannot read the vectors:", err)
	}
	for _, vector := range vectors {
		controller, err := NewController(vector.Period)
		if err != nil {
			t.Fatal(err)
		}
		var position float64
		var echoed bool
		for step := 0; step < vector.Steps; step++ {
			position, echoed = controller.Step()
		}
		if math.Abs(position-vector.Q0) > 1e-9 || !echoed {
			t.Errorf("%+v gave %v, and echoed is %v", vector, position, echoed)
		}
		if allocations := testing.AllocsPerRun(10, func() { controller.Step() }); allocations != 0 {
			t.Errorf("a step makes %v allocations", allocations)
		}
	}
}

func TestGarbageIsSeparateLinksAndTheLastRunsStay(t *testing.T) {
	garbage, sequence := NewGarbage(129), uint32(0)
	allocations := testing.AllocsPerRun(299, func() {
		garbage.Run(sequence)
		sequence++
	})
	if allocations != 3 {
		t.Errorf("%v allocations a run", allocations)
	}
	for _, head := range garbage.kept {
		if head.data[5] < 300-keptRuns || head.next.previous != head {
			t.Fatalf("kept %+v", head)
		}
	}
}
