// The two ends of a service on roscpp. A call blocks the thread of its node.
#pragma once

#include <ros/node_handle.h>

#include <cstddef>
#include <memory>

#include "rosbench/node.hpp"
#include "watchdog.hpp"

namespace rosbench {

class Caller : public Client {
 public:
  // Both as roscpp has them. A persistent client is valid only while it is connected.
  virtual bool is_valid() const = 0;
  virtual bool is_persistent() const = 0;
};

std::unique_ptr<Endpoint> make_server(ros::NodeHandle& handle, Node& node, std::size_t index);

// The watchdog outlives the client.
std::unique_ptr<Caller> make_client(ros::NodeHandle& handle, Node& node, std::size_t index,
                                    bool persistent, Watchdog& watchdog);

// The median time that the master takes to say where a service is, when asked once a `period`.
// This is the step that a default client begins every call with. It returns within about a second.
Nanos time_lookups(const TopicRow& service, Nanos period);

}  // namespace rosbench
