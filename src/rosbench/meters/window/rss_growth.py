"""How much each process's RSS rose between the edges of the window."""

from rosbench.meters.meter import Meter, Subject
from rosbench.meters.process import rss_mib
from rosbench.model.metrics import Readings


class RssGrowth(Meter):
    workloads = ("probes",)  # a soak takes its growth from a trend

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._before = subject.per_process(rss_mib)

    def finish(self, readings: Readings) -> None:
        after = self.subject.per_process(rss_mib)
        growth = {name: mib - self._before[name] for name, mib in after.items()}
        readings.add_per_process("rss_growth_mib", growth)
