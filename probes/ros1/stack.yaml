summary: ROS 1's C++ client library, from Debian
ros_packages: []
debian_packages:
  libroscpp-dev: /usr/include/ros/ros.h
  libnav-msgs-dev: /usr/include/nav_msgs/Path.h
  libsensor-msgs-dev: /usr/include/sensor_msgs/Image.h
  python3-gencpp: /usr/lib/gencpp/gen_cpp.py
  python3-rosmaster: /usr/bin/rosmaster
layouts: [per-node, single]
executors: []
options: [tcp_nodelay, persistent]
spins: [polling, once]
calls: [service]
