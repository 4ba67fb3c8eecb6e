"""The DDS libraries that the raw stacks link."""

from dataclasses import dataclass
from pathlib import Path

from rosbench.build.ros import Ros
from rosbench.model.suite import CYCLONE_DDS, FAST_DDS


@dataclass(frozen=True)
class DdsLibrary:
    name: str
    debian_package: str

    def is_installed(self, ros: Ros | None) -> bool:
        """The unversioned name comes with the headers."""
        searched = ros.environment.get("CMAKE_PREFIX_PATH", "").split(":") if ros else []
        prefixes = [Path(each) for each in (*searched, "/usr/local", "/usr") if each]
        patterns = [f"lib/lib{self.name}.so", f"lib/*-linux-*/lib{self.name}.so"]
        return any(any(prefix.glob(pattern)) for prefix in prefixes for pattern in patterns)


LIBRARIES = {
    FAST_DDS: DdsLibrary("fastrtps", "libfastrtps-dev"),
    CYCLONE_DDS: DdsLibrary("ddsc", "cyclonedds-dev"),
}
