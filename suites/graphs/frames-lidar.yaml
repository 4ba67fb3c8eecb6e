# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: frames-lidar
topics:
  frames: {type: rosbench_interfaces/LidarFrame, qos: {depth: 4}}
nodes:
  sensor:
    callbacks: [{rate_hz: 20, publish: frames}]
  consumer:
    callbacks: [{trigger: frames}]
