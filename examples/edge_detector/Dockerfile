# `docker compose build bench` makes this base.
ARG BASE=rosbench
FROM ${BASE}

COPY . /workspace/src/edge_detector
# colcon and the compiler come with ros:humble and with rosbench's image.
RUN cd /workspace \
 && bash -c 'source "${ROSBENCH_ROS:-/opt/ros/$ROS_DISTRO}/setup.bash" \
  && colcon build --merge-install --cmake-args -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF' \
 && rm -r build log

# The workspace's setup.bash brings in ROS as well.
ENV ROSBENCH_ROS=/workspace/install
# The container has no network, so all that the suite needs is installed and built now.
RUN ./bench setup /workspace/src/edge_detector/bench
CMD ["run", "/workspace/src/edge_detector/bench"]
