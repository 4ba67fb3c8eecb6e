<launch>
  <node pkg="edge_detector" exec="blur"/>
  <node pkg="edge_detector" exec="edges"/>
</launch>
