summary: Your rclcpp components, in a container that can use any executor
own_nodes: true
ros_packages: [rclcpp, rclcpp_components]
layouts: [per-node, single]
executors:
  [single-threaded, multi-threaded, static-single-threaded,
   event-queue, event-queue-timer-thread, event-queue-direct, events]
options: [intra_process]
exits: []
