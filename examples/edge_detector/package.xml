<?xml version="1.0"?>
<package format="3">
  <name>edge_detector</name>
  <version>0.1.0</version>
  <description>Finds edges in camera images. An example of a package that rosbench measures.</description>
  <maintainer email="maintainers@rosbench.invalid">The rosbench maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <depend>rclcpp</depend>
  <depend>rclcpp_components</depend>
  <depend>sensor_msgs</depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <test_depend>ament_cmake_pytest</test_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
