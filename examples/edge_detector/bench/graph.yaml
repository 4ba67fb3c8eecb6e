# yaml-language-server: $schema=../../../results-schema/graph.schema.json
name: camera
description: A camera feeds the detector, and a listener times its edges.
topics:
  image: {type: sensor_msgs/Image, width: 640, height: 480}
  edges: {type: sensor_msgs/Image, width: 640, height: 480}
nodes:
  camera:
    callbacks: [{rate_hz: 30, publish: image}]
  detector:
    own: true # the variant runs it; this only says what it reads and publishes
    callbacks: [{trigger: image, publish: edges}]
  viewer:
    callbacks: [{trigger: edges}]
