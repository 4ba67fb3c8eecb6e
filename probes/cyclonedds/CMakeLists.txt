rosbench_add_raw_probe(cyclonedds ddsc dds/dds.h)
