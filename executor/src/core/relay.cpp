#include "event_queue_executor/core/relay.hpp"

#include <mutex>
#include <shared_mutex>
#include <unordered_map>
#include <utility>

namespace event_queue_executor {

namespace {

struct Directory {
  std::shared_mutex mutex;
  std::unordered_map<std::uintptr_t, Relay*> relays;
  std::uintptr_t last_number = 0;
};

// It is never destroyed, because the middleware's threads may still call while the process exits.
Directory& directory() {
  static auto* const kDirectory = new Directory();
  return *kDirectory;
}

}  // namespace

Relay::Relay(Dispatcher& dispatcher, std::shared_ptr<Task> task)
    : dispatcher_(dispatcher), task_(std::move(task)) {
  Directory& all = directory();
  const std::lock_guard lock(all.mutex);
  do {  // 32 bits can wrap around
    number_ = ++all.last_number;
  } while (!all.relays.emplace(number_, this).second);
}

Relay::~Relay() {
  Directory& all = directory();
  const std::lock_guard lock(all.mutex);
  all.relays.erase(number_);
}

void Relay::call(const void* ticket, std::size_t count) {
  Directory& all = directory();
  const std::shared_lock lock(all.mutex);
  const auto found = all.relays.find(reinterpret_cast<std::uintptr_t>(ticket));
  if (found != all.relays.end()) {
    found->second->dispatcher_.post(*found->second->task_, count);
  }
}

const void* Relay::ticket() const {
  return reinterpret_cast<const void*>(number_);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace event_queue_executor
