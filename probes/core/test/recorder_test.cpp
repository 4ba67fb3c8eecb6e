#include "rosbench/recorder.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <stdexcept>
#include <system_error>
#include <thread>
#include <vector>

#include "fixtures.hpp"

namespace rosbench {
namespace {

// Reads through the file, as the harness does, so that the layout is not taken from Record.
template <typename T>
T read_at(const RecordFile& file, off_t offset) {
  T value{};
  EXPECT_EQ(pread(file.fd(), &value, sizeof(value), offset), static_cast<ssize_t>(sizeof(value)));
  return value;
}

TEST(Recorder, WritesEachFieldAtTheOffsetThatTheContractGives) {
  const RecordFile file(bytes_for(1));
  Recorder(file.fd()).record(Kind::kReceive, {0x0102030405060708, 0x1112131415161718,
                                              0x2122232425262728, 0x31323334, 0x4142});
  EXPECT_EQ(read_at<std::int64_t>(file, 64 + 0), 0x0102030405060708);
  EXPECT_EQ(read_at<std::uint64_t>(file, 64 + 8), 0x1112131415161718U);
  EXPECT_EQ(read_at<std::uint64_t>(file, 64 + 16), 0x2122232425262728U);
  EXPECT_EQ(read_at<std::uint32_t>(file, 64 + 24), 0x31323334U);
  EXPECT_EQ(read_at<std::uint16_t>(file, 64 + 28), 0x4142U);
  EXPECT_EQ(read_at<std::uint16_t>(file, 64 + 30), 4U);
}

TEST(Recorder, TheHeaderIsTheCountFollowedByZeros) {
  const RecordFile file(bytes_for(4));
  Recorder recorder(file.fd());
  recorder.record(Kind::kTick, {1, 1, 1, 1, 1});
  recorder.record(Kind::kTick, {1, 1, 1, 1, 1});
  EXPECT_EQ(read_at<std::uint64_t>(file, 0), 2U);
  for (off_t offset = 8; offset < 64; offset += 8) {
    EXPECT_EQ(read_at<std::uint64_t>(file, offset), 0U) << "offset " << offset;
  }
}

TEST(Recorder, NumbersTheKindsFromOneAndLeavesZeroInAnUnusedRecord) {
  const RecordFile file(bytes_for(6));
  Recorder recorder(file.fd());
  for (const Kind kind :
       {Kind::kTick, Kind::kPublish, Kind::kCause, Kind::kReceive, Kind::kUnmatched}) {
    recorder.record(kind, {});
  }
  std::vector<int> kinds;
  for (off_t index = 0; index < 6; ++index) {
    kinds.push_back(read_at<std::uint16_t>(file, 64 + 32 * index + 30));
  }
  EXPECT_EQ(kinds, (std::vector<int>{1, 2, 3, 4, 5, 0}));
}

TEST(Recorder, KeepsTheFirstRecordsAndGoesOnCountingWhenItIsFull) {
  const RecordFile file(bytes_for(2) + 31);
  Recorder recorder(file.fd());
  for (std::uint64_t id = 10; id < 15; ++id) {
    recorder.record(Kind::kPublish, {1, id, 0, 0, 0});
  }
  EXPECT_EQ(recorder.capacity(), 2U);
  EXPECT_EQ(recorder.count(), 5U);
  EXPECT_EQ(recorder[0].id, 10U);
  EXPECT_EQ(recorder[1].id, 11U);
  EXPECT_EQ(read_at<std::int64_t>(file, bytes_for(2)), 0) << "it wrote past the last whole record";
}

TEST(Recorder, ReusesOnlyTheSlotsThatTheHarnessHasTaken) {
  const RecordFile file(bytes_for(3));
  Recorder recorder(file.fd());
  const std::uint64_t taken = 2;
  for (std::uint64_t id = 0; id < 7; ++id) {
    if (id == 3) {
      ASSERT_EQ(pwrite(file.fd(), &taken, sizeof(taken), 8), 8);
    }
    recorder.record(Kind::kPublish, {1, id, 0, 0, 0});
  }
  EXPECT_EQ(recorder.count(), 7U);
  EXPECT_EQ(recorder[0].id, 3U);
  EXPECT_EQ(recorder[1].id, 4U);
  EXPECT_EQ(recorder[2].id, 2U);
}

TEST(Recorder, LosesAndMixesNothingWhenManyThreadsRecordAtOnce) {
  constexpr std::uint32_t kThreads = 8;
  constexpr std::uint32_t kEach = 20'000;
  const RecordFile file(bytes_for(std::size_t{kThreads} * kEach));
  Recorder recorder(file.fd());
  std::vector<std::thread> threads;
  for (std::uint32_t source = 0; source < kThreads; ++source) {
    threads.emplace_back([&recorder, source] {
      for (std::uint32_t sequence = 0; sequence < kEach; ++sequence) {
        recorder.record(Kind::kPublish, {sequence, make_id(source, sequence), 0, source, 0});
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }

  ASSERT_EQ(recorder.count(), recorder.capacity());
  std::vector<std::uint32_t> seen(kThreads);
  for (std::size_t index = 0; index < recorder.capacity(); ++index) {
    const Record& record = recorder[index];
    const std::uint32_t sequence = seen.at(record.source)++;
    ASSERT_EQ(record.id, make_id(record.source, sequence));
    ASSERT_EQ(record.time, sequence);
  }
  EXPECT_EQ(seen, std::vector<std::uint32_t>(kThreads, kEach));
}

TEST(Recorder, RefusesAFileWithNoRoomForARecord) {
  const RecordFile file(bytes_for(1) - 1);
  EXPECT_THROW(Recorder{file.fd()}, std::length_error);
}

TEST(Recorder, RefusesADescriptorThatIsNotOpen) { EXPECT_THROW(Recorder{-1}, std::system_error); }

}  // namespace
}  // namespace rosbench
