module rosbench/primitives

go 1.19
