// Getting the memory for one lidar frame and giving it back, without filling it with points.
#include <memory>

#include "measure.hpp"
#include "rosbench/pool.hpp"

namespace rosbench {
namespace {

constexpr size_t kFrameBytes = size_t{131'072} * 16;

// Zeroed, as the array of a new ROS message is.
void from_the_heap(benchmark::State& state) {
  measure(state, [] {
    Buffer frame(kFrameBytes);
    benchmark::DoNotOptimize(frame.data());
    benchmark::ClobberMemory();
  });
  state.SetLabel("frame_bytes=" + std::to_string(kFrameBytes));
}

// The pool that the probes use for `pooled`.
void from_the_pool(benchmark::State& state) {
  Pool pool;
  pool.hand_back(std::make_shared<Buffer>(kFrameBytes));
  bool reused = true;
  measure(state, [&] {
    Buffer frame = pool.reclaim();
    reused = reused && frame.size() == kFrameBytes;
    benchmark::DoNotOptimize(frame.data());
    pool.hand_back(std::make_shared<Buffer>(std::move(frame)));
  });
  if (!reused) {
    state.SkipWithError("the pool had no frame to hand out");
    return;
  }
  state.SetLabel("frame_bytes=" + std::to_string(kFrameBytes));
}

}  // namespace

void add_allocation() {
  add("frame/heap", from_the_heap);
  add("frame/pool", from_the_pool);
}

}  // namespace rosbench
