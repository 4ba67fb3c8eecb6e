summary: ROS 2's Python client library
ros_packages: [rclpy, geometry_msgs, nav_msgs, sensor_msgs]
layouts: [per-node, single]
executors: [single-threaded, multi-threaded, events]
options: [log_per_callback]
collector: true
holds_timers: true
spins: [polling, once]
calls: [service, action]
call_packages: [rosidl_default_generators, rosidl_generator_py]
