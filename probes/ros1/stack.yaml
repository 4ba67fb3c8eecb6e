summary: ROS 1's C++ client library, from Debian
ros_packages: []
build_packages:
  libroscpp-dev: /usr/include/ros/ros.h
  libnav-msgs-dev: /usr/include/nav_msgs/Path.h
  libsensor-msgs-dev: /usr/include/sensor_msgs/Image.h
  python3-gencpp: /usr/lib/gencpp/gen_cpp.py
debian_packages:
  python3-rosmaster: /usr/bin/rosmaster
layouts: [per-node, single]
executors: []
options: [tcp_nodelay, persistent]
spins: [polling, once]
calls: [service]
only_types:
  [sensor_msgs/Image, sensor_msgs/Imu, nav_msgs/Odometry, nav_msgs/Path, geometry_msgs/Twist,
   std_msgs/String]
lacks_qos: [liveliness]
