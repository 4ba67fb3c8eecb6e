# From the repository's root:
#   docker buildx bake -f images/docker-bake.hcl                 Humble, for amd64 and arm64
#   ROSBENCH_DISTRO=jazzy docker buildx bake -f images/docker-bake.hcl
#   PLATFORMS=linux/arm64 docker buildx bake -f images/docker-bake.hcl --load

variable "PLATFORMS" { default = "linux/amd64,linux/arm64" }
variable "TAG" { default = "rosbench" }

# As for compose.
variable "ROSBENCH_DISTRO" { default = "humble" }
variable "ROSBENCH_BASE" { default = "" }
variable "ROSBENCH_ROS1_BASE" { default = "debian:bookworm-slim" }

# For the labels. ROSBENCH_NAME is the tag that users will pull, which the image's results repeat.
variable "ROSBENCH_NAME" { default = "" }
variable "ROSBENCH_REVISION" { default = "" }
variable "ROSBENCH_SOURCE" { default = "" }
variable "ROSBENCH_VERSION" { default = "" }
variable "ROSBENCH_CREATED" { default = "" }

group "default" {
  targets = ["bench"]
}

target "bench" {
  context    = "."
  dockerfile = "images/Dockerfile"
  platforms  = split(",", PLATFORMS)
  tags       = [TAG]
  args = {
    ROS_DISTRO = ROSBENCH_DISTRO
    BASE       = ROSBENCH_BASE
    NAME       = ROSBENCH_NAME
    REVISION   = ROSBENCH_REVISION
    SOURCE     = ROSBENCH_SOURCE
    VERSION    = ROSBENCH_VERSION
    CREATED    = ROSBENCH_CREATED
  }
}

target "ros1" {
  inherits = ["bench"]
  tags     = ["${TAG}-ros1"]
  args = {
    BASE    = ROSBENCH_ROS1_BASE
    SERVICE = "ros1"
  }
}

# Attestations need a registry to go to, and a builder that is not the engine's classic one.
target "release" {
  inherits = ["bench"]
  attest   = ["type=provenance,mode=max", "type=sbom"]
}
