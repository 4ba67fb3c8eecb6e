# yaml-language-server: $schema=../../results-schema/graph.schema.json
name: pipeline
description: A five-node mock of the tinynav navigation stack, with stereo images and an IMU.

# Every topic has the default QoS: reliable, keep-last 10.
topics:
  camera/left/image_raw: &image {type: sensor_msgs/Image, width: 1280, height: 720}
  camera/right/image_raw: *image
  disparity: *image
  imu/data: {type: sensor_msgs/Imu}
  odometry/rate_20hz: {type: nav_msgs/Odometry}
  odometry/rate_200hz: {type: nav_msgs/Odometry}
  path: {type: nav_msgs/Path}
  cmd_vel: {type: geometry_msgs/Twist}

# Control runs half a period after the IMU, the mean offset of two free-running timers.
nodes:
  camera:
    callbacks:
      - {rate_hz: 20, phase_ms: 2, publish: [camera/left/image_raw, camera/right/image_raw]}
  imu:
    callbacks:
      - {rate_hz: 200, phase_ms: 1, publish: imu/data}
  perception:
    callbacks:
      - trigger: [camera/left/image_raw, camera/right/image_raw]
        publish: [disparity, odometry/rate_20hz]
      - {trigger: imu/data, publish: odometry/rate_200hz}
  planning:
    callbacks:
      - {trigger: [disparity, odometry/rate_20hz], publish: path}
  control:
    callbacks:
      - {rate_hz: 200, phase_ms: 3.5, latest: [path, odometry/rate_200hz], publish: cmd_vel}

chains:
  camera_to_path: [camera/left/image_raw, disparity, path]
  imu_to_cmd_vel: [imu/data, odometry/rate_200hz, cmd_vel]
