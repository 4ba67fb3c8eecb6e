summary: Go on ROS 2's C layer, through cgo
ros_packages: [rcl, geometry_msgs, nav_msgs, sensor_msgs]
layouts: [per-node, single]
executors: [single-threaded, goroutine-per-node]
options: [log_per_callback, gogc, gomemlimit_mib, gomaxprocs, lock_thread, pool_messages]
collector: true
spins: [polling, once]
calls: [service]
call_packages: [rosidl_default_generators]
# A team's own type would need Go code that is generated from it.
only_types:
  [sensor_msgs/Image, sensor_msgs/CompressedImage, sensor_msgs/PointCloud2, sensor_msgs/LaserScan,
   sensor_msgs/JointState, sensor_msgs/Imu, nav_msgs/Odometry, nav_msgs/Path, geometry_msgs/Twist,
   std_msgs/String, tf2_msgs/TFMessage]
