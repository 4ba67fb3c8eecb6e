// What every reader does with the fields that it reads.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace rosbench {

struct Bytes {
  const uint8_t* data;
  size_t size;
};

// Fletcher's two sums: they depend on the order, and at two additions a value they hide little of
// a reader's own time.
class Checksum {
 public:
  template <class... Integer>
  void integers(Integer... values) {
    (word(static_cast<uint64_t>(values)), ...);
  }

  template <class... Real>
  void reals(Real... values) {
    (word(bits(values)), ...);
  }

  void array(const double* values, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      reals(values[i]);
    }
  }

  void text(std::string_view characters) {
    for (const char each : characters) {
      word(static_cast<unsigned char>(each));
    }
  }

  void bytes(Bytes all) { word(of_bulk(all)); }

  uint64_t value() const { return sum_ ^ (sum_of_sums_ * 0x9e3779b97f4a7c15); }

 private:
  void word(uint64_t value) {
    sum_ += value;
    sum_of_sums_ += sum_;
  }

  static uint64_t bits(double value) {
    uint64_t word = 0;
    std::memcpy(&word, &value, sizeof word);
    return word;
  }

  // Not inlined, so that every reader runs the same instructions. The lanes fill vector registers.
  [[gnu::noinline]] static uint64_t of_bulk(Bytes all) {
    constexpr size_t kLanes = 4;
    constexpr size_t kStep = kLanes * sizeof(uint64_t);
    std::array<uint64_t, kLanes> sums{};
    std::array<uint64_t, kLanes> sums_of_sums{};
    size_t at = 0;
    for (; at + kStep <= all.size; at += kStep) {
      for (size_t lane = 0; lane < kLanes; ++lane) {
        uint64_t word = 0;
        std::memcpy(&word, all.data + at + lane * sizeof word, sizeof word);
        sums[lane] += word;
        sums_of_sums[lane] += sums[lane];
      }
    }
    Checksum whole;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      whole.integers(sums[lane], sums_of_sums[lane]);
    }
    for (; at < all.size; ++at) {
      whole.integers(all.data[at]);
    }
    whole.integers(all.size);
    return whole.value();
  }

  uint64_t sum_ = 0;
  uint64_t sum_of_sums_ = 0;
};

}  // namespace rosbench
