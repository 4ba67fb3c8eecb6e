// `probe --once`: one short life of a process, timed from outside. See docs/probe-contract.md.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "rosbench/probe.hpp"

namespace rosbench {

struct Stamps {
  Nanos began_ns = 0;
  Nanos created_ns = 0;
  Nanos event_ns = 0;
  Nanos ended_ns = 0;
  Evidence evidence;
  std::map<std::string, std::vector<Nanos>> transitions_ns;  // a lifecycle node's, in order
};

// It has shut its library down when it returns. The caller stamps the beginning and the end.
using Life = std::function<Stamps(const Table&)>;

// Creates the table's nodes, and waits for what `exit_on` names.
Stamps live_once(Table table, const StackFactory& factory);

// Adds one line of JSON to the file.
void append(const Stamps& stamps, const std::string& path);

// The main function of a probe that is no Stack, and so has only --describe and --once.
int once_main(int argc, char** argv, const Description& description, const Life& life);

}  // namespace rosbench
