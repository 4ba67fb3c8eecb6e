<?xml version="1.0"?>
<package format="3">
  <name>event_queue_executor</name>
  <version>0.1.0</version>
  <description>An event-queue executor for ROS 2 Humble and later, with no patched rclcpp.</description>
  <maintainer email="maintainers@rosbench.invalid">The rosbench maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <depend>rcl</depend>
  <depend>rclcpp</depend>
  <depend>rcutils</depend>

  <test_depend>action_msgs</test_depend>
  <test_depend>builtin_interfaces</test_depend>
  <test_depend>gtest</test_depend>
  <test_depend>lifecycle_msgs</test_depend>
  <test_depend>rcl_interfaces</test_depend>
  <test_depend>rclcpp_action</test_depend>
  <test_depend>rclcpp_lifecycle</test_depend>
  <test_depend>rosgraph_msgs</test_depend>
  <test_depend>test_msgs</test_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
