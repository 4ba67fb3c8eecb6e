// What recording adds to the cost of a message. The calls are the ones that Node makes.
#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "fixtures.hpp"
#include "rosbench/probe.hpp"
#include "rosbench/recorder.hpp"

namespace rosbench {
namespace {

// Fixed, so that the buffer can be sized for it. As in a run, each record goes to a new slot.
constexpr std::size_t kIterations = 500'000;
constexpr std::uint32_t kSource = 1;

// A full buffer only counts, which is cheaper than storing. SkipWithError would exit with 0.
void require_all_stored(const Recorder& recorder) {
  if (recorder.count() > recorder.capacity()) {
    fail(std::length_error("the record buffer overflowed, so the timing is too low"));
  }
}

// Both ends of one delivered message that has one cause.
void record_message(benchmark::State& state) {
  const RecordFile file(bytes_for(3 * kIterations));
  Recorder recorder(file.fd());
  const auto buffer = reinterpret_cast<std::uintptr_t>(&file);
  std::uint32_t sequence = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const MessageId id = make_id(kSource, sequence);
    const Nanos time = now();
    recorder.record(Kind::kCause, {time, id, make_id(0, sequence), kSource, 0});
    recorder.record(Kind::kPublish, {time, id, buffer, kSource, 0});
    recorder.record(Kind::kReceive, {now(), id, buffer, kSource, 0});
    ++sequence;
  }
  require_all_stored(recorder);
}

void record_one(benchmark::State& state) {
  const RecordFile file(bytes_for(kIterations));
  Recorder recorder(file.fd());
  const auto buffer = reinterpret_cast<std::uintptr_t>(&file);
  std::uint32_t sequence = 0;
  for ([[maybe_unused]] auto iteration : state) {
    recorder.record(Kind::kReceive, {now(), make_id(kSource, sequence++), buffer, kSource, 0});
  }
  require_all_stored(recorder);
}

BENCHMARK(record_message)->Name("Message")->Iterations(kIterations);
BENCHMARK(record_one)->Name("Record")->Iterations(kIterations);

}  // namespace
}  // namespace rosbench
