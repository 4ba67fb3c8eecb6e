// 10,000 callbacks, submitted by many threads and run by one. probes/go-benchmark does the same.
#include <algorithm>
#include <atomic>
#include <thread>

#include "measure.hpp"
#include "queue.hpp"

namespace rosbench {
namespace {

constexpr size_t kCallbacks = 10'000;
constexpr size_t kSubmitters = 16;
constexpr size_t kShards = 16;

// Threads that sleep between rounds, and in each round submit their share of the callbacks.
class Crowd {
 public:
  explicit Crowd(size_t shards) : queue_(shards, kCallbacks) {
    for (size_t index = 0; index < kCallbacks; ++index) {
      callbacks_.emplace_back([this, index] {
        if (runs_[index]++ != rounds_) {
          out_of_turn_ = true;
        }
      });
    }
    for (size_t submitter = 0; submitter < kSubmitters; ++submitter) {
      threads_.emplace_back([this, submitter] { submit_each_round(submitter); });
    }
  }

  ~Crowd() { dismiss(); }

  // From waking the submitters until the last callback has run.
  void round() {
    wake();
    for (size_t ran = 0; ran < kCallbacks; ran += queue_.drain()) {
      queue_.wait();
    }
    ++rounds_;
  }

  // Whether every callback ran exactly once in every round. It ends the submitters.
  bool each_ran_once() {
    dismiss();
    const auto in_every_round = [this](uint64_t runs) { return runs == rounds_; };
    return queue_.drain() == 0 && !out_of_turn_ &&
           std::all_of(runs_.begin(), runs_.end(), in_every_round);
  }

 private:
  void wake() {
    for (Bell& each : starts_) {
      each.ring();
    }
  }

  void submit_each_round(size_t submitter) {
    constexpr size_t kShare = kCallbacks / kSubmitters;
    for (starts_[submitter].wait(); !dismissed_; starts_[submitter].wait()) {
      for (size_t index = submitter * kShare; index < (submitter + 1) * kShare; ++index) {
        queue_.submit(submitter, callbacks_[index]);
      }
    }
  }

  void dismiss() {
    dismissed_ = true;
    wake();
    for (std::thread& each : threads_) {
      each.join();
    }
    threads_.clear();
  }

  ShardedQueue queue_;
  std::vector<Callback> callbacks_;
  std::vector<Bell> starts_ = std::vector<Bell>(kSubmitters);
  std::vector<std::thread> threads_;
  std::atomic<bool> dismissed_{false};
  // Only the thread that runs the callbacks touches these.
  std::vector<uint64_t> runs_ = std::vector<uint64_t>(kCallbacks);
  uint64_t rounds_ = 0;
  bool out_of_turn_ = false;
};

template <size_t kLocks>
void submitting(benchmark::State& state) {
  Crowd crowd(kLocks);
  measure(state, [&] { crowd.round(); });
  if (!crowd.each_ran_once()) {
    state.SkipWithError("a callback did not run exactly once");
    return;
  }
  state.SetLabel("ran_once=" + std::to_string(kCallbacks) +
                 " submitters=" + std::to_string(kSubmitters) + " locks=" + std::to_string(kLocks));
}

}  // namespace

void add_submission() {
  add("submit/mutex", submitting<1>);
  add("submit/sharded", submitting<kShards>);
}

}  // namespace rosbench
