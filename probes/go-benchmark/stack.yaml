summary: Go's own benchmarks, on queues of callbacks
ros_packages: []
layouts: [single]
executors: []
options: [gomaxprocs]
collector: true
exits: []
benchmarks:
  [submit/mutex, submit/channel, submit/sharded, burst/mutex, burst/channel, burst/sharded]
