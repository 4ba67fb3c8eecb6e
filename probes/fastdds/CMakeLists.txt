rosbench_add_raw_probe(fastdds fastrtps fastdds/dds/domain/DomainParticipant.hpp)
