summary: Any command of yours, such as ros2 launch, with its whole process tree
tool: bash
own_nodes: true
ros_packages: []
layouts: [per-node]
executors: []
exits: []
