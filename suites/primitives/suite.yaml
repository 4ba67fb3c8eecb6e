# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: primitives
description: What it costs to write and read a message in three formats, and to queue callbacks.
warmup_s: 0.1
duration_s: 0.5
published_source: an article on Go against C++, whose figures contradict each other
comparisons:
  - {of: imu-write-cdr, to: imu-write-protobuf, metric: op_time_us}
  - {of: imu-write-cdr, to: imu-write-flatbuffers, metric: op_time_us}
  - {of: imu-write-cdr-generated, to: imu-write-protobuf, metric: op_time_us}
  - {of: imu-read-cdr-generated, to: imu-read-protobuf, metric: op_time_us}
  - {of: imu-read-cdr-generated, to: imu-read-flatbuffers, metric: op_time_us}
  - {of: imu-read-protobuf, to: imu-read-flatbuffers, metric: op_time_us}
  - {of: imu-read-protobuf, to: imu-read-flatbuffers-verified, metric: op_time_us}
  - {of: cloud-write-cdr, to: cloud-write-protobuf, metric: op_time_us}
  - {of: cloud-write-cdr, to: cloud-write-flatbuffers, metric: op_time_us}
  - {of: cloud-read-cdr, to: cloud-read-flatbuffers, metric: op_time_us}
  - {of: cloud-read-protobuf, to: cloud-read-flatbuffers, metric: op_time_us}
  - {of: frame-heap, to: frame-pool, metric: op_time_us}
  - {of: cpp-submit-mutex, to: cpp-submit-sharded, metric: op_time_us}
  - {of: go-submit-mutex, to: cpp-submit-mutex, metric: op_time_us}
  - {of: go-submit-mutex, to: go-submit-sharded, metric: op_time_us}
  - {of: go-submit-channel, to: go-submit-sharded, metric: op_time_us}
  - {of: go-burst-mutex, to: go-burst-sharded, metric: op_time_us}
  - {of: go-burst-channel, to: go-burst-sharded, metric: op_time_us}
claims:
  - says: Read in place, FlatBuffers handles 1.1 M messages/s and Protobuf 0.42 M. Tested on an Imu.
    of: imu-read-flatbuffers
    to: imu-read-protobuf
    metric: ops_per_s
    ratio: 2.62
  - says: The same, with FlatBuffers' verifier.
    of: imu-read-flatbuffers-verified
    to: imu-read-protobuf
    metric: ops_per_s
    ratio: 2.62
  - says: The same, on a point cloud.
    of: cloud-read-flatbuffers
    to: cloud-read-protobuf
    metric: ops_per_s
    ratio: 2.62
  - says: Allocating a lidar frame takes 83 us on the heap, and 0.7 us from a pool.
    of: frame-heap
    to: frame-pool
    metric: op_time_us
    ratio: 119
  - says: 10,000 concurrent callback submissions take 18.7 ms with a mutex, and 0.43 ms when sharded.
    of: go-burst-mutex
    to: go-burst-sharded
    metric: op_time_us
    ratio: 43.5
  - says: The same, from 16 goroutines.
    of: go-submit-mutex
    to: go-submit-sharded
    metric: op_time_us
    ratio: 43.5

variants:
  - {name: imu-write-cdr, stack: google-benchmark, benchmark: imu-write/cdr}
  - {name: imu-write-cdr-generated, stack: google-benchmark, benchmark: imu-write/cdr-generated}
  - {name: imu-write-protobuf, stack: google-benchmark, benchmark: imu-write/protobuf}
  - {name: imu-write-flatbuffers, stack: google-benchmark, benchmark: imu-write/flatbuffers}
  - {name: imu-read-cdr, stack: google-benchmark, benchmark: imu-read/cdr}
  - {name: imu-read-cdr-generated, stack: google-benchmark, benchmark: imu-read/cdr-generated}
  - {name: imu-read-protobuf, stack: google-benchmark, benchmark: imu-read/protobuf}
  - {name: imu-read-flatbuffers, stack: google-benchmark, benchmark: imu-read/flatbuffers}
  - name: imu-read-flatbuffers-verified
    stack: google-benchmark
    benchmark: imu-read/flatbuffers-verified
  - {name: cloud-write-cdr, stack: google-benchmark, benchmark: cloud-write/cdr}
  - {name: cloud-write-protobuf, stack: google-benchmark, benchmark: cloud-write/protobuf}
  - {name: cloud-write-flatbuffers, stack: google-benchmark, benchmark: cloud-write/flatbuffers}
  - {name: cloud-read-cdr, stack: google-benchmark, benchmark: cloud-read/cdr}
  - {name: cloud-read-protobuf, stack: google-benchmark, benchmark: cloud-read/protobuf}
  - {name: cloud-read-flatbuffers, stack: google-benchmark, benchmark: cloud-read/flatbuffers}
  - name: cloud-read-flatbuffers-verified
    stack: google-benchmark
    benchmark: cloud-read/flatbuffers-verified

  - {name: frame-heap, stack: google-benchmark, benchmark: frame/heap}
  - {name: frame-pool, stack: google-benchmark, benchmark: frame/pool}

  - {name: cpp-submit-mutex, stack: google-benchmark, benchmark: submit/mutex}
  - {name: cpp-submit-sharded, stack: google-benchmark, benchmark: submit/sharded}
  - {name: go-submit-mutex, stack: go-benchmark, benchmark: submit/mutex}
  - {name: go-submit-channel, stack: go-benchmark, benchmark: submit/channel}
  - {name: go-submit-sharded, stack: go-benchmark, benchmark: submit/sharded}
  - {name: go-burst-mutex, stack: go-benchmark, benchmark: burst/mutex}
  - {name: go-burst-channel, stack: go-benchmark, benchmark: burst/channel}
  - {name: go-burst-sharded, stack: go-benchmark, benchmark: burst/sharded}
