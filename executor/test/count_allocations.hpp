// Counts the calling thread's calls of malloc, which operator new makes too. It replaces glibc's,
// so include it in one file of a program that has no sanitizer.
#pragma once

#include <cstddef>

namespace event_queue_executor {
inline thread_local std::size_t allocations = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier,misc-definitions-in-headers,readability-*)
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept {
  ++event_queue_executor::allocations;
  return __libc_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier,misc-definitions-in-headers,readability-*)
