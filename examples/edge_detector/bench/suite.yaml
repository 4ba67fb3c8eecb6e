# yaml-language-server: $schema=../../../results-schema/suite.schema.json
name: edge-detector
description: What composing the two filters saves.
graph: graph.yaml
gate:
  variants: [composed, python]
  duration_s: 1
  warmup_s: 0.5
variants:
  - name: launch
    command: [ros2, launch, edge_detector, detector.launch.xml]
  - name: composed
    components:
      - {package: edge_detector, plugin: "edge_detector::Blur"}
      - {package: edge_detector, plugin: "edge_detector::Edges"}
  - {name: intra-process, extends: composed, intra_process: true}
  - {name: event-queue, extends: intra-process, executor: event-queue}
  - name: python
    command: [python3, ../scripts/detector.py]
