name: robot
description: A user's own nodes, which the file `fault` can break in one way or several.
graph: graph.yaml
duration_s: 1
warmup_s: 0.3
variants:
  - {name: nodes, command: [bash, start.sh]}
