# yaml-language-server: $schema=../../results-schema/graph.schema.json
# The nodes, topics, rates and payload sizes are those of iRobot's Sierra Nevada topology, in
# github.com/irobot-ros/ros2-performance (BSD-3-Clause). Here each payload travels in an Image.
name: sierra-nevada
description: Ten nodes and thirteen small topics, each published on a timer of its own.

topics:
  amazon: {type: sensor_msgs/Image, size_bytes: 36}
  nile: {type: sensor_msgs/Image, size_bytes: 16}
  ganges: {type: sensor_msgs/Image, size_bytes: 16}
  danube: {type: sensor_msgs/Image, size_bytes: 8}
  tigris: {type: sensor_msgs/Image, size_bytes: 16}
  parana: {type: sensor_msgs/Image, size_bytes: 12}
  salween: {type: sensor_msgs/Image, size_bytes: 48}
  missouri: {type: sensor_msgs/Image, size_bytes: 10000}
  mekong: {type: sensor_msgs/Image, size_bytes: 100}
  congo: {type: sensor_msgs/Image, size_bytes: 16}
  lena: {type: sensor_msgs/Image, size_bytes: 50}
  volga: {type: sensor_msgs/Image, size_bytes: 8}
  arkansas: {type: sensor_msgs/Image, size_bytes: 16}

nodes:
  montreal:
    callbacks:
      - {rate_hz: 100, publish: amazon}
      - {rate_hz: 100, publish: nile}
      - {rate_hz: 100, publish: ganges}
      - {rate_hz: 100, publish: danube}
  lyon:
    callbacks:
      - {rate_hz: 100, publish: tigris}
      - {trigger: amazon}
  hamburg:
    callbacks:
      - {rate_hz: 100, publish: parana}
      - {trigger: nile}
      - {trigger: tigris}
      - {trigger: ganges}
      - {trigger: danube}
  osaka:
    callbacks:
      - {rate_hz: 10, publish: salween}
      - {trigger: parana}
  mandalay:
    callbacks:
      - {rate_hz: 10, publish: missouri}
      - {trigger: salween}
      - {trigger: danube}
  ponce:
    callbacks:
      - {rate_hz: 2, publish: mekong}
      - {rate_hz: 10, publish: congo}
      - {trigger: missouri}
      - {trigger: danube}
      - {trigger: volga}
  barcelona:
    callbacks:
      - {rate_hz: 10, publish: lena}
      - {trigger: mekong}
  georgetown:
    callbacks:
      - {rate_hz: 2, publish: volga}
      - {trigger: lena}
  geneva:
    callbacks:
      - {rate_hz: 10, publish: arkansas}
      - {trigger: congo}
      - {trigger: danube}
      - {trigger: parana}
  arequipa:
    callbacks:
      - {trigger: arkansas}
