name: around-perception
topics:
  camera/left/image_raw: &image {type: sensor_msgs/Image, width: 1280, height: 720}
  camera/right/image_raw: *image
  disparity: *image
  imu/data: {type: sensor_msgs/Imu}
  odometry/rate_20hz: {type: nav_msgs/Odometry}
nodes:
  camera: {callbacks: [{rate_hz: 20, publish: [camera/left/image_raw, camera/right/image_raw]}]}
  imu: {callbacks: [{rate_hz: 200, publish: imu/data}]}
  perception:
    own: true
    callbacks:
      - trigger: [camera/left/image_raw, camera/right/image_raw]
        publish: [disparity, odometry/rate_20hz]
      - {trigger: imu/data}
  planning: {callbacks: [{trigger: disparity}, {trigger: odometry/rate_20hz}]}
