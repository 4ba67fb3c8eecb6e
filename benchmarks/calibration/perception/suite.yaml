name: perception
description: The perception node of ros2_efficiency_test, between probes that feed it and listen.
graph: graph.yaml
variants:
  - {name: node, command: [./perception_node]}
