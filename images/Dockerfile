# Any Debian or Ubuntu base works. One without ROS 2 gets portable ROS, and runs ladder-rcl.
# The ros1 target takes one without ROS 2, such as debian:bookworm-slim.
ARG BASE=ros:humble

FROM ${BASE} AS tools
WORKDIR /rosbench
COPY setup/apt-install setup/
RUN setup/apt-install ca-certificates cmake g++ git make nlohmann-json3-dev python3-venv \
 && rm -rf /var/lib/apt/lists/*
COPY setup setup
RUN PIP_NO_CACHE_DIR=1 setup/python-env setup/requirements.txt

# The repository stays out of the image; only the name of its commit goes in.
FROM tools AS commit
RUN --mount=type=bind,target=/context \
    git config --global safe.directory /context \
 && changes=$(git -C /context --no-optional-locks status --porcelain --untracked-files=no || true) \
 && commit=$(git -C /context rev-parse HEAD || true) \
 && echo "${commit}${changes:+-dirty}" >/COMMIT

FROM tools AS sources
COPY executor executor
COPY probes probes
COPY results-schema results-schema
COPY suites suites
COPY src src
COPY bench ./
ENTRYPOINT ["/rosbench/bench"]

# With ROSBENCH_SERVICE set, the harness installs nothing for the other generation of ROS.
FROM sources AS ros1-build
ENV ROSBENCH_SERVICE=ros1
# Of the build, only the programs are kept, and the names of the packages that they load.
RUN for suite in $(grep -l ros1 suites/*/suite.yaml); do \
      ./bench setup "$suite" >/dev/null || exit; \
    done \
 && cd /var/cache/rosbench/probes-*/build \
 && test -x bin/probe-ros1 \
 && find . -mindepth 1 -maxdepth 1 ! -name bin -exec rm -r {} + \
 && ldd bin/* | awk '$2 == "=>" { sub(".*/", "*/", $3); print $3 }' | sort -u \
  | xargs dpkg-query --search | cut -d : -f 1 | sort -u >/packages

FROM ${BASE} AS ros1
WORKDIR /rosbench
COPY --from=ros1-build /packages /
COPY setup/apt-install setup/
RUN xargs setup/apt-install hyperfine linux-perf python3 python3-rosmaster </packages \
 && rm -rf /var/lib/apt/lists/*
COPY --from=ros1-build /var/cache/rosbench /var/cache/rosbench
# It holds roscpp's version.
COPY --from=ros1-build /usr/include/ros/common.h /usr/include/ros/
COPY --from=sources /rosbench ./
COPY --from=commit /COMMIT ./
ARG BASE
ENV ROSBENCH_IMAGE=${BASE} ROSBENCH_SERVICE=ros1 ROSBENCH_COMMAND="docker compose run --rm ros1"
ENTRYPOINT ["/rosbench/bench"]
CMD ["run", "rpc"]

FROM sources AS bench
ENV ROSBENCH_SERVICE=bench
# The container has no network, so every suite is set up now. One that cannot be says why when it
# is run, and does not keep the ladder from running.
RUN export PIP_NO_CACHE_DIR=1 && ./bench setup >/dev/null \
 && for suite in suites/*/suite.yaml; do ./bench setup "$suite" >/dev/null || true; done \
 && rm -rf /var/lib/apt/lists/*
COPY --from=commit /COMMIT ./
ARG BASE
ENV ROSBENCH_IMAGE=${BASE} ROSBENCH_COMMAND="docker compose run --rm bench"
CMD ["run"]
