module rosbench/probe

go 1.19
