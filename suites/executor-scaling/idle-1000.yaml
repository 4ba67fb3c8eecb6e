# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: idle-1000
topics:
  active: {type: sensor_msgs/Imu}
nodes:
  talker:
    callbacks: [{rate_hz: 100, publish: active}]
  listener:
    callbacks: [{trigger: active}]
    idle: {subscriptions: 1000, timers: 1000}
