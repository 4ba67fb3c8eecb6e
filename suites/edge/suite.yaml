# yaml-language-server: $schema=../../results-schema/suite.schema.json
name: edge
description: The pipeline under a 384 MB memory limit, with thread pools and malloc arenas capped.
graph: pipeline
optional: [governor]
columns: [threads, peak_memory_mib]
comparisons:
  - {of: rclcpp-limited, to: rclcpp}
  - {of: rclcpp-capped, to: rclcpp}
  - {of: rclcpp-capped, to: rclcpp, metric: rss_mib}
  - {of: rclcpp-capped, to: rclcpp-limited, metric: peak_memory_mib}
  - {of: go-limited, to: go}
  - {of: go-capped, to: go}
  - {of: go-capped, to: go, metric: rss_mib}
  - {of: go-capped, to: go-limited, metric: peak_memory_mib}
published_source: an article on Go against C++, whose figures contradict each other
published_hardware: a Raspberry Pi 5
claims:
  - {says: "The limit and the caps save 37% of RSS, in C++.", of: rclcpp-capped, to: rclcpp, metric: rss_mib, ratio: 0.63}
  - {says: "They save 29% of CPU, in C++.", of: rclcpp-capped, to: rclcpp, ratio: 0.71}
  - {says: "They save 37% of RSS, in Go.", of: go-capped, to: go, metric: rss_mib, ratio: 0.63}
  - {says: "They save 29% of CPU, in Go.", of: go-capped, to: go, ratio: 0.71}

variants:
  - name: rclcpp
    description: a process for each node, each with a pool as large as the machine
    stack: rclcpp
    executor: multi-threaded
    governor: performance
    shm_segment_bytes: auto  # or resending the images would outweigh the pools
  - {name: rclcpp-limited, description: the limit alone, extends: rclcpp, memory_limit_bytes: 384MB}
  - name: rclcpp-capped
    description: one thread in each pool, and one arena
    extends: rclcpp-limited
    threads: 1
    malloc_arenas: 1
  - {name: go, description: the runtime's defaults, extends: rclcpp, stack: go}
  - {name: go-limited, description: the limit alone, extends: go, memory_limit_bytes: 384MB}
  - name: go-capped
    description: GOMAXPROCS=1, and one arena for the middleware
    extends: go-limited
    gomaxprocs: 1
    malloc_arenas: 1
