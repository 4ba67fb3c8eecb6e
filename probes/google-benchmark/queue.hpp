// A queue of callbacks that many threads submit to, and one runs.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

namespace rosbench {

using Callback = std::function<void()>;

// Two cache lines, because some CPUs fetch them in pairs.
constexpr size_t kApart = 128;

// One thread waits for it. Rings that come while it is busy count as one.
class Bell {
 public:
  void ring() {
    {
      const std::lock_guard lock(mutex_);
      rung_ = true;
    }
    changed_.notify_one();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return rung_; });
    rung_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool rung_ = false;
};

// Each shard has a lock of its own, so with one shard this is the plain queue behind a mutex.
// A submitter keeps to one shard, which keeps its callbacks in order.
class ShardedQueue {
 public:
  ShardedQueue(size_t shards, size_t capacity) : shards_(shards) {
    for (Shard& shard : shards_) {
      shard.waiting.reserve(capacity / shards);
    }
    taken_.reserve(capacity / shards);
  }

  void submit(size_t submitter, const Callback& callback) {
    Shard& shard = shards_[submitter % shards_.size()];
    std::unique_lock lock(shard.mutex);
    const bool was_empty = shard.waiting.empty();
    shard.waiting.push_back(callback);
    lock.unlock();
    if (was_empty) {
      bell_.ring();
    }
  }

  void wait() { bell_.wait(); }

  // Runs what is waiting, outside the locks, and says how many that was.
  size_t drain() {
    size_t count = 0;
    for (Shard& shard : shards_) {
      {
        const std::lock_guard lock(shard.mutex);
        taken_.swap(shard.waiting);
      }
      for (const Callback& callback : taken_) {
        callback();
      }
      count += taken_.size();
      taken_.clear();
    }
    return count;
  }

 private:
  struct alignas(kApart) Shard {
    std::mutex mutex;
    std::vector<Callback> waiting;
  };

  std::vector<Shard> shards_;
  alignas(kApart) std::vector<Callback> taken_;
  Bell bell_;
};

}  // namespace rosbench
