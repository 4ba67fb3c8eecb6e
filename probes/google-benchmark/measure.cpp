#include "measure.hpp"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <new>
#include <utility>

namespace rosbench {
namespace {

constexpr int kCountedRuns = 8;

std::atomic<bool> counting{false};
std::atomic<uint64_t> allocations{0};

}  // namespace

void warm_up(const std::function<void()>& operation) {
  static const char* asked = std::getenv("ROSBENCH_WARMUP_S");
  const char* seconds = std::exchange(asked, nullptr);
  const auto end = std::chrono::steady_clock::now() +
                   std::chrono::duration<double>(seconds != nullptr ? std::stod(seconds) : 0);
  do {
    operation();
  } while (std::chrono::steady_clock::now() < end);
}

double allocations_of(const std::function<void()>& operation) {
  counting = true;
  for (int run = 0; run < kCountedRuns; ++run) {
    operation();
  }
  counting = false;
  return static_cast<double>(allocations.exchange(0)) / kCountedRuns;
}

}  // namespace rosbench

namespace {

void* allocate(size_t size) {
  if (rosbench::counting.load(std::memory_order_relaxed)) {
    ++rosbench::allocations;
  }
  if (void* memory = std::malloc(size != 0 ? size : 1)) {
    return memory;
  }
  throw std::bad_alloc();
}

}  // namespace

// The forms for arrays too: a preloaded allocator has its own, which would not come through here.
void* operator new(size_t size) { return allocate(size); }
void* operator new[](size_t size) { return allocate(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t /*size*/) noexcept { std::free(memory); }
