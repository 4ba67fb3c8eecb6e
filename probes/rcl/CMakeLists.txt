rosbench_add_probe(rcl SOURCES main.cpp wait_set_loop.cpp ${EVENT_QUEUE_RCL} ROS rcl)
