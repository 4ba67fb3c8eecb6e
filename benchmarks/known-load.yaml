name: known-load
description: A timer with and without busy work of half a core.
graph: timer.yaml
variants:
  - {name: idle, stack: floor}
  - {name: busy, stack: floor, graph: busy-timer.yaml}
