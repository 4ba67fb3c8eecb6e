rosbench_add_probe(rcl SOURCES loop.cpp main.cpp ROS rcl)
