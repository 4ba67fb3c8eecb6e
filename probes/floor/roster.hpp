// How the floors' endpoints find each other: a list in a file of the trial's working folder.
//
// The list only grows, and is mapped, so that looking for a newcomer is one load from memory.
// A process locks one byte of the file for each of its members, and its death releases them.
#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "posix.hpp"

namespace rosbench {

enum class Role : std::uint8_t { kPublisher, kSubscription };

struct Member {
  std::size_t index;  // in the order of joining
  std::size_t topic;  // a hash of its name
  Role role;
  pid_t pid;
  int fd;  // of the memory that it shares, in its own process
};

// One a process: closing any descriptor of a file drops all of a process's locks on it.
class Roster {
 public:
  Roster() : file_(checked(open("floor-roster", O_RDWR | O_CREAT, 0600), "floor-roster")) {
    checked(ftruncate(file_.get(), sizeof(List)), "floor-roster");  // sparse
    memory_ = map_shared(file_, sizeof(List));
    madvise(memory_.get(), sizeof(List), MADV_RANDOM);  // reading ahead would count as memory
  }

  // `prepare` gets the new member's index before any other process can see it.
  std::size_t join(const std::string& topic, Role role, int fd,
                   const std::function<void(std::size_t)>& prepare = {}) {
    checked(flock(file_.get(), LOCK_EX), "flock");
    const std::size_t index = size();
    if (index == kCapacity) {
      throw std::length_error("too many endpoints have joined this trial");
    }
    struct flock lock = lock_of(index);
    checked(fcntl(file_.get(), F_SETLK, &lock), "fcntl");
    if (prepare) {
      prepare(index);
    }
    list().members[index] = {index, std::hash<std::string>{}(topic), role, getpid(), fd};
    list().size = index + 1;
    first_own_ = std::min(first_own_, index);
    checked(flock(file_.get(), LOCK_UN), "flock");
    return index;
  }

  std::size_t size() const { return list().size; }
  const Member& operator[](std::size_t index) const { return list().members[index]; }

  bool alive(std::size_t index) const {
    if (index >= first_own_ && (*this)[index].pid == getpid()) {
      return true;  // a process is not told of its own locks
    }
    struct flock lock = lock_of(index);
    checked(fcntl(file_.get(), F_GETLK, &lock), "fcntl");
    return lock.l_type != F_UNLCK;
  }

 private:
  static constexpr std::size_t kCapacity = 1U << 20U;

  struct List {
    std::atomic<std::size_t> size;
    std::array<Member, kCapacity> members;
  };

  static struct flock lock_of(std::size_t index) {
    struct flock lock {};
    lock.l_type = F_WRLCK;
    lock.l_start = static_cast<off_t>(index);
    lock.l_len = 1;
    return lock;
  }

  List& list() const { return *static_cast<List*>(memory_.get()); }

  Descriptor file_;
  Mapping memory_;
  std::size_t first_own_ = kCapacity;
};

// Follows the members that have one role on one topic.
class Lookout {
 public:
  Lookout(const Roster& roster, const std::string& topic, Role role)
      : roster_(roster), topic_(std::hash<std::string>{}(topic)), role_(role) {}

  bool has_news() const { return seen_ != roster_.size(); }

  // The living ones that have joined since the last call.
  std::vector<Member> newcomers() {
    std::vector<Member> found;
    for (; has_news(); ++seen_) {
      const Member& member = roster_[seen_];
      if (member.topic == topic_ && member.role == role_ && roster_.alive(seen_)) {
        found.push_back(member);
      }
    }
    return found;
  }

 private:
  const Roster& roster_;
  std::size_t topic_;
  Role role_;
  std::size_t seen_ = 0;
};

}  // namespace rosbench
