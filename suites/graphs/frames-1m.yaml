# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: frames-1m
topics:
  frames: {type: rosbench_interfaces/Bytes1M, qos: {depth: 4}}
nodes:
  sensor:
    callbacks: [{rate_hz: 20, publish: frames}]
  consumer:
    callbacks: [{trigger: frames}]
