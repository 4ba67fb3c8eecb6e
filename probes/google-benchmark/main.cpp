// Google Benchmark's usual command line, and what docs/suites/primitives.md adds to it.
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "measure.hpp"
#include "rosbench/probe.hpp"

namespace {

// The harness takes its evidence from /proc, and then closes its end.
void await_inspection() {
  if (const char* number = std::getenv("ROSBENCH_DONE_FD")) {
    const int fd = std::stoi(number);
    char byte = '\n';
    std::cout.flush();
    if (write(fd, &byte, 1) != 1 || read(fd, &byte, 1) < 0) {
      throw std::runtime_error("the harness has gone");
    }
  }
}

}  // namespace

void rosbench::add(const std::string& name, void (*function)(benchmark::State&)) {
  benchmark::RegisterBenchmark(name.c_str(), function)->MeasureProcessCPUTime()->UseRealTime();
}

int main(int argc, char** argv) {
  try {
    if (argc == 2 && std::string(argv[1]) == "--describe") {
      rosbench::describe({"google-benchmark", {"single"}, {}, {}});
      return 0;
    }
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
      return 2;
    }
    benchmark::AddCustomContext("google_benchmark", ROSBENCH_GOOGLE_BENCHMARK);
    rosbench::add_allocation();
    rosbench::add_serialization();
    rosbench::add_submission();
    benchmark::RunSpecifiedBenchmarks();
    await_inspection();
  } catch (const std::exception& error) {
    rosbench::fail(error);
  }
  return 0;
}
