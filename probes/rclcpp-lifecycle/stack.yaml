summary: a managed node of rclcpp_lifecycle, taken through its transitions
ros_packages: [rclcpp, rclcpp_lifecycle]
layouts: [per-node]
executors: []
exits: [lifecycle]
