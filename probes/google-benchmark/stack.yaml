summary: Google Benchmark, on serialization, allocation and queues of callbacks
ros_packages: [rcl, rmw_fastrtps_cpp, sensor_msgs]
build_packages:
  libbenchmark-dev: /usr/include/benchmark/benchmark.h
  libflatbuffers-dev: /usr/include/flatbuffers/flatbuffers.h
  flatbuffers-compiler: /usr/bin/flatc
  libprotobuf-dev: /usr/include/google/protobuf/message_lite.h
  protobuf-compiler: /usr/bin/protoc
layouts: [single]
executors: []
exits: []
benchmarks:
  [imu-write/cdr, imu-write/cdr-generated, imu-write/protobuf, imu-write/flatbuffers,
   imu-read/cdr, imu-read/cdr-generated, imu-read/protobuf,
   imu-read/flatbuffers, imu-read/flatbuffers-verified,
   cloud-write/cdr, cloud-write/cdr-generated, cloud-write/protobuf, cloud-write/flatbuffers,
   cloud-read/cdr, cloud-read/cdr-generated, cloud-read/protobuf,
   cloud-read/flatbuffers, cloud-read/flatbuffers-verified,
   frame/heap, frame/pool, submit/mutex, submit/sharded]
