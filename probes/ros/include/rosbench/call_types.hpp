// The service and action types that the ROS 2 probes use.
#pragma once

#include <rosbench_calls/action/sum.hpp>
#include <rosbench_calls/srv/add_two_ints.hpp>
#include <rosbench_calls/srv/echo.hpp>

#include "rosbench/call_fields.hpp"

namespace rosbench {

using rosbench_calls::action::Sum;
using ServiceTypes = ServiceTypeList<rosbench_calls::srv::AddTwoInts, rosbench_calls::srv::Echo>;

}  // namespace rosbench
