// The standard message types on roscpp. They are filled as the ROS 2 probes fill theirs.
#pragma once

#include <ros/node_handle.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "rosbench/node.hpp"

namespace rosbench {

std::vector<std::string> type_names();

std::unique_ptr<Publisher> make_publisher(ros::NodeHandle& handle, const TopicRow& topic);
std::unique_ptr<Endpoint> make_subscription(ros::NodeHandle& handle, Node& node, std::size_t index,
                                            bool tcp_nodelay);

}  // namespace rosbench
