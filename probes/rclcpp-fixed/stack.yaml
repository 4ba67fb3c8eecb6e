summary: rclcpp with fixed-size types, which can be preallocated or loaned
ros_packages: [rclcpp, rosidl_default_generators, geometry_msgs, nav_msgs, sensor_msgs]
loanable_types: true
layouts: [per-node]
executors:
  [single-threaded, multi-threaded, static-single-threaded,
   event-queue, event-queue-timer-thread, event-queue-direct, events]
options: [log_per_callback]
spins: [polling, once, some, all]
