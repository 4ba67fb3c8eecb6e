"""The message types that probes send, and their sizes."""

IMAGE = "sensor_msgs/Image"
MAX_PAYLOAD_BYTES = 256 * 2**20

# The serialized size of each type as the probes fill it. An image's size is the graph's to set.
FIXED_PAYLOAD_BYTES = {
    "sensor_msgs/Imu": 320,
    "nav_msgs/Odometry": 712,
    "nav_msgs/Path": 28,
    "geometry_msgs/Twist": 48,
    "std_msgs/String": 24,
}

# The types in probes/interfaces, which hold no string or sequence, and the size of their arrays.
LOANABLE_PAYLOAD_BYTES = {
    "rosbench_interfaces/Bytes1K": 2**10,
    "rosbench_interfaces/Bytes64K": 2**16,
    "rosbench_interfaces/Bytes1M": 2**20,
    "rosbench_interfaces/Bytes8M": 2**23,
    "rosbench_interfaces/LidarFrame": 131_072 * 16,
}
PAYLOAD_BYTES = FIXED_PAYLOAD_BYTES | LOANABLE_PAYLOAD_BYTES
