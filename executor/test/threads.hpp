// What /proc says of a test's own threads.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "support.hpp"

namespace event_queue_executor {

// The threads that have started since it was made.
class NewThreads {
 public:
  std::size_t count() const { return folders().size(); }

  // Whether they come to sleep for over a second on end, which no once-a-second poll would.
  bool fall_asleep() const {
    return eventually([this] {
      const long switches = context_switches();
      std::this_thread::sleep_for(1200ms);
      return switches > 0 && context_switches() == switches;
    });
  }

 private:
  static std::set<std::filesystem::path> all() {
    return {std::filesystem::directory_iterator("/proc/self/task"), {}};
  }

  std::set<std::filesystem::path> folders() const {
    auto folders = all();
    for (const auto& each : old_) {
      folders.erase(each);
    }
    return folders;
  }

  long context_switches() const {
    long total = 0;
    for (const auto& folder : folders()) {
      std::ifstream status(folder / "status");
      for (std::string word; status >> word;) {
        // A thread that polls without sleeping has only the second kind.
        const bool counts =
            word == "voluntary_ctxt_switches:" || word == "nonvoluntary_ctxt_switches:";
        if (long count = 0; counts && status >> count) {
          total += count;
        }
      }
    }
    return total;
  }

  std::set<std::filesystem::path> old_ = all();
};

}  // namespace event_queue_executor
