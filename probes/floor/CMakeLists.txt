rosbench_add_probe(floor SOURCES main.cpp)
