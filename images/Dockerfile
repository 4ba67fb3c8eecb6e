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
FROM sources AS ros1
ENV ROSBENCH_SERVICE=ros1 ROSBENCH_COMMAND="docker compose run --rm ros1"
# A set-up goes on without a package that apt refuses, so the master is checked for.
RUN for suite in $(grep -l ros1 suites/*/suite.yaml); do \
      ./bench setup "$suite" >/dev/null || exit; \
    done \
 && test -x /usr/bin/rosmaster \
 && rm -rf /var/lib/apt/lists/*
COPY --from=commit /COMMIT ./
ARG BASE
ENV ROSBENCH_IMAGE=${BASE}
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
