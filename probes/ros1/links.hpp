// How roscpp has connected a topic.
#pragma once

#include <vector>

#include "rosbench/table.hpp"

namespace rosbench {

// A connection from one of this process's publishers to a subscriber.
struct TopicLink {
  bool tcp = false;
  bool nodelay = false;
};

// Of a topic that this process publishes.
std::vector<TopicLink> links_of(const TopicRow& topic);

}  // namespace rosbench
