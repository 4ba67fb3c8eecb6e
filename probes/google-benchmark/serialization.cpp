// Writing and reading an Imu and a point cloud in each format. See docs/suites/primitives.md.
#include "cdr.hpp"
#include "fast_cdr.hpp"
#include "flat.hpp"
#include "measure.hpp"
#include "protobuf.hpp"

namespace rosbench {
namespace {

void report(benchmark::State& state, Bytes bytes, uint64_t checksum, bool right) {
  state.counters["encoded_bytes"] = static_cast<double>(bytes.size);
  state.SetLabel("checksum=" + std::to_string(checksum));
  if (!right) {
    state.SkipWithError("the values that were read are not those that were written");
  }
}

template <class Format, auto kSample>
void writing(benchmark::State& state) {
  const auto values = kSample();
  benchmark::DoNotOptimize(&values);
  Format format;
  Bytes bytes{};
  measure(state, [&] {
    bytes = format.write(values);
    benchmark::DoNotOptimize(bytes);
  });
  const uint64_t found = format.read(bytes);
  report(state, bytes, found, found == checksum_of(values));
}

template <class Format, auto kSample>
void reading(benchmark::State& state) {
  const auto values = kSample();
  const uint64_t expected = checksum_of(values);
  Format format;
  Bytes bytes = format.write(values);
  uint64_t found = 0;
  uint64_t differences = 0;
  measure(state, [&] {
    benchmark::DoNotOptimize(bytes);
    found = format.read(bytes);
    differences |= found ^ expected;
  });
  report(state, bytes, found, differences == 0);
}

template <class Message, class Proto, class Table, auto kSample>
void add_formats(const std::string& name) {
  add(name + "-write/cdr", writing<Cdr<Message>, kSample>);
  add(name + "-write/cdr-generated", writing<FastCdr<Message>, kSample>);
  add(name + "-write/protobuf", writing<Protobuf<Proto>, kSample>);
  add(name + "-write/flatbuffers", writing<Flat<Table, false>, kSample>);
  add(name + "-read/cdr", reading<Cdr<Message>, kSample>);
  add(name + "-read/cdr-generated", reading<FastCdr<Message>, kSample>);
  add(name + "-read/protobuf", reading<Protobuf<Proto>, kSample>);
  add(name + "-read/flatbuffers", reading<Flat<Table, false>, kSample>);
  add(name + "-read/flatbuffers-verified", reading<Flat<Table, true>, kSample>);
}

std::string release(int major, int minor, int patch) {
  return std::to_string(major) + "." + std::to_string(minor) + "." + std::to_string(patch);
}

}  // namespace

void add_serialization() {
  add_formats<Imu, proto::Imu, flat::Imu, sample_imu>("imu");
  add_formats<Cloud, proto::PointCloud2, flat::PointCloud2, sample_cloud>("cloud");

  const char* rmw = rmw_get_implementation_identifier();
  if (rmw == nullptr) {
    throw std::runtime_error(rmw_get_error_string().str);
  }
  benchmark::AddCustomContext("rmw", rmw);
  constexpr int kProtobuf = GOOGLE_PROTOBUF_VERSION;
  benchmark::AddCustomContext(
      "protobuf", release(kProtobuf / 1'000'000, kProtobuf / 1000 % 1000, kProtobuf % 1000));
  benchmark::AddCustomContext(
      "flatbuffers",
      release(FLATBUFFERS_VERSION_MAJOR, FLATBUFFERS_VERSION_MINOR, FLATBUFFERS_VERSION_REVISION));
}

}  // namespace rosbench
