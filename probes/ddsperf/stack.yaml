summary: Cyclone DDS's own ping and pong, to calibrate the cyclonedds probe against
tool: ddsperf
ros_packages: []
debian_packages: {cyclonedds-tools: ddsperf}
dds: rmw_cyclonedds_cpp
layouts: [per-node]
executors: []
spins: [polling]
exits: []
lacks_qos: [history, durability, liveliness]
