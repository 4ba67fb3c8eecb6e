"""One question: how to measure, and the variants to compare."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, field_serializer

from rosbench.model.base import Name, Spec
from rosbench.model.graph import Graph
from rosbench.model.rate_search import RateSearch

FAST_DDS = "rmw_fastrtps_cpp"
CYCLONE_DDS = "rmw_cyclonedds_cpp"
ZENOH = "rmw_zenoh_cpp"
ZENOH_ROUTER = "zenoh-router"
ROUDI = "iox-roudi"
RECORDER = "ros2-bag"
ROS1_MASTER = "ros1-master"

Rmw = Literal["rmw_fastrtps_cpp", "rmw_cyclonedds_cpp", "rmw_zenoh_cpp"]
Allocator = Literal["system", "tcmalloc", "mimalloc", "jemalloc"]
Transport = Literal["udp", "shared-memory", "data-sharing", "tcp"]
Storage = Literal["sqlite3", "mcap"]
Spin = Literal["blocking", "polling", "once", "some", "all"]
BOUNDS = ("at_most", "at_least")
PACED_SPINS = ("once", "some", "all")
Exit = Literal["start", "message", "reply", "lifecycle"]
Governor = Literal[
    "dynamic", "performance", "powersave", "schedutil", "ondemand", "conservative", "interactive"
]
Frequency = Annotated[int, Field(ge=1)] | Literal["min", "max"]
SegmentBytes = Annotated[int, Field(ge=2**19, le=2**31 - 1)]
SocketBytes = Annotated[int, Field(ge=2**16, le=2**30)]
Length = Literal["duration_s", "warmup_s"]
LENGTHS: tuple[Length, ...] = get_args(Length)
Layout = Literal["per-node", "grouped", "single"]

# The stacks that run the user's own nodes, each named after the setting that gives them.
COMMAND, COMPONENTS = "command", "components"
OWN_NODES_KEYS = (COMMAND, COMPONENTS, "directory", "environment")
"""The settings that say which nodes run, and not how."""


class Component(Spec):
    """An rclcpp component, as `ros2 component types` lists it."""

    package: str
    plugin: str
    """Its class, such as my_package::Filter."""
    name: str | None = None
    namespace: str | None = None
    parameters: dict[str, bool | int | float | str | list[bool | int | float | str]] = {}
    remappings: dict[str, str] = {}


class Settings(Spec):
    """How a graph is run."""

    stack: str = "rclcpp"
    """The client library under test: a folder in probes/."""
    command: (
        Annotated[str, Field(min_length=1)] | Annotated[list[str], Field(min_length=1)] | None
    ) = None
    """Runs your own nodes: a line for bash, or a program and its arguments."""
    components: Annotated[list[Component], Field(min_length=1)] | None = None
    """Your own nodes, loaded into rosbench's container."""
    directory: str | None = None
    """Where they run. By default the suite's folder."""
    environment: dict[Annotated[str, Field(pattern="^[A-Za-z_][A-Za-z0-9_]*$")], str] = {}
    """More variables for them."""
    layout: Layout = "per-node"
    """A process for each node, for each 'process' that the graph names, or one for all."""
    executor: str | None = None
    """By default the stack's first."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    """The size of the multi-threaded executor's pool."""
    intra_process: bool = False
    """Hand messages over by pointer inside the process."""
    pooled: bool = False
    """Subscribers hand images' buffers back for reuse. This changes node code."""
    timer_slack_us: int | None = Field(default=None, ge=1, le=1_000_000)
    """How late the kernel may end a sleep, so that nearby timers share one wake-up."""
    priority: int | None = Field(default=None, ge=1, le=99)
    """Every thread of the probes runs under SCHED_FIFO, at this priority."""
    lock_memory: bool = False
    """The probes call mlockall, so that none of their pages is faulted in late or swapped out."""
    pinned: bool = False
    """Each process stays on one core, from the last usable one downwards."""
    stress: bool = False
    """stress-ng keeps every core busy beside the probes, at normal priority."""
    memory_limit_bytes: int | None = Field(default=None, ge=2**23, le=2**50)
    """For all of the variant's processes together, in a control group without swap."""
    malloc_arenas: int | None = Field(default=None, ge=1, le=1024)
    """The most arenas that glibc's malloc may use in each process."""
    gogc: int | None = Field(default=None, ge=1, le=1_000_000)
    """Go collects when its heap has grown by this percentage. By default 100."""
    gomemlimit_mib: int | None = Field(default=None, ge=1, le=2**30)
    """The soft limit on the Go runtime's memory."""
    gomaxprocs: int | None = Field(default=None, ge=1, le=1024)
    """How many threads may run Go code at once."""
    lock_thread: bool = False
    """Go's executor keeps one thread of the operating system."""
    pool_messages: bool = False
    """Go's publishers and subscriptions reuse their messages."""
    allocator: Allocator = "system"
    rmw: Rmw | None = None
    """Fast DDS by default, on a stack that uses ROS 2."""
    transport: Transport | None = None
    """Between processes. By default shared memory on Fast DDS, UDP on Cyclone and TCP on Zenoh."""
    shm_segment_bytes: SegmentBytes | Literal["auto"] | None = None
    """Each process's shared memory on Fast DDS and Zenoh. 'auto' fits it to the messages."""
    socket_buffer_bytes: SocketBytes | None = None
    """The UDP receive buffer to ask for. The kernel caps it at net.core.rmem_max."""
    may_lose: bool = False
    """Lost messages are a finding, which is shown beside the figures, and not a fault."""
    containers: int = Field(default=1, ge=1, le=2)
    """With 2, the processes that have no timer run in a second container."""
    allocation: Literal["heap", "preallocated", "loaned"] = "heap"
    """Where publishers and subscriptions get each message from."""
    spin: Spin = "blocking"
    """How the nodes that have no timer wait for their work."""
    spin_hz: float | None = Field(default=None, ge=0.001, le=100_000)
    """How often they call spin_once, spin_some or spin_all. By default once a second."""
    tcp_nodelay: bool = False
    """ROS 1's subscribers turn Nagle's algorithm off."""
    persistent: bool = False
    """ROS 1's service clients keep their connections."""
    exit_on: Exit | None = None
    """Times whole processes of the graph's last node, each of which exits at this point."""
    soak: bool = False
    """Drains the records as it goes, keeps checkpoints, and judges the trend of memory."""
    highest_rate: RateSearch | None = None
    """Each trial searches for the highest rate that holds these limits."""
    benchmark: str | None = None
    """The microbenchmark to run, on a stack that has those in place of graphs."""
    record: Storage | None = None
    """Runs `ros2 bag record` on the graph's topics, into this storage."""
    log_per_callback: bool = False
    """Every tick and every message logs one line at the info level."""
    governor: Governor | None = None
    """'dynamic' is whichever governor scales with load here. By default the host's is kept."""
    frequency_mhz: Frequency | None = None
    """Pins the clock of every cpufreq policy in use."""

    @field_serializer("frequency_mhz", "shm_segment_bytes")
    def _as_it_was_read(self, value: Any) -> Any:
        """Pydantic would warn of a later release's choice, which fits neither side of the union."""
        return value

    @property
    def runs_own_nodes(self) -> bool:
        return self.stack in (COMMAND, COMPONENTS)

    @property
    def times_itself(self) -> bool:
        """Its processes run to their end, with no window for meters or perf to watch."""
        return bool(self.exit_on or self.benchmark)


class PublishedFigure(Spec):
    """Somebody else's figure, from other hardware."""

    cpu_percent: float | None = Field(default=None, ge=0)
    metrics: dict[str, float] = {}
    """Any others, by the name of the metric that measures the same here."""


class PublishedClaim(Spec):
    """Somebody else's ratio between two figures, which the report tests on this host."""

    says: str = Field(min_length=1)
    """The claim in a sentence."""
    of: str
    """The variant."""
    metric: str = "cpu_percent"
    to: str | None = None
    """The variant that it is set against. By default the same one."""
    to_metric: str | None = None
    """The metric that it is set against. By default the same one."""
    ratio: float = Field(gt=0)
    source: str = ""
    """With hardware, in place of the suite's published_source and published_hardware."""
    hardware: str = ""


class _Entry(Settings):
    """What a variant and a matrix of them share."""

    description: str = ""
    extends: str | None = None
    """An earlier variant whose settings this one starts from."""
    graph: str | None = None
    """A graph file in place of the suite's."""
    parameters: dict[str, Any] = {}
    """Values for the graph's parameters. Null is the graph's own value."""
    published: PublishedFigure | None = None


class VariantEntry(_Entry):
    name: Name


class Matrix(_Entry):
    """A variant for each combination of the axes' values. Its other keys hold for all of them."""

    axes: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)
    """The values of each of some variant keys, or parameters of the graph."""
    exclude: list[dict[str, Any]] = []
    """Partial combinations to leave out, with a value or a list of them for each axis named."""
    name: str | None = None
    """A template such as '{stack}-{rate_hz}hz'. By default the values, joined with '-'."""


class Dds(Spec):
    """Sizes for every variant that sets none of its own. By default they are the middleware's."""

    shm_segment_bytes: SegmentBytes | None = None
    """Each process's shared memory on Fast DDS and Zenoh."""
    socket_buffer_bytes: SocketBytes | None = None
    """The UDP receive buffer to ask for. The kernel caps it at net.core.rmem_max."""


class Comparison(Spec):
    """One variant against another, paired by round."""

    of: str
    to: str
    metric: str = "cpu_percent"
    by: Literal["ratio", "difference"] = "ratio"
    at_most: float | None = None
    """A target. Missing it is reported, and fails nothing."""
    at_least: float | None = None
    """The same from below. Both together make a band."""


class Budget(Spec):
    """A limit on the median of a variant's metric. Breaking it fails the run."""

    of: str
    """The variant."""
    metric: str = "cpu_percent"
    to: str | None = None
    """Another variant. The limit is then on the ratio to it, paired by round."""
    at_most: float | None = None
    at_least: float | None = None


# A smaller one is more likely a fraction, as in 0.05 for 5%, than a change that could be measured.
Threshold = Annotated[float, Field(ge=0.5, le=10_000)]


class GatedMetric(Spec):
    metric: str
    threshold_percent: Threshold | None = None
    """In place of the gate's own."""


def _as_gated_metric(value: Any) -> Any:
    if isinstance(value, str) and "=" not in value:
        return {"metric": value}
    if isinstance(value, str) or (isinstance(value, dict) and "metric" not in value):
        raise ValueError("write a metric's name, or {metric: NAME, threshold_percent: 20}")
    return value


class Gate(Spec):
    """What counts as a regression, and how `gate` looks for one."""

    metrics: list[
        Annotated[
            GatedMetric,
            BeforeValidator(_as_gated_metric, json_schema_input_type=str | GatedMetric),
        ]
    ] = []
    """In place of CPU, loss, latency, memory and its growth. Rates and processes always count."""
    threshold_percent: Threshold = 5
    """The least regression of CPU, loss, the time of a process or operation, or a named metric."""
    variants: list[str] = []
    """Those that `gate` runs. By default all."""
    budget_s: float = Field(default=170, ge=1, le=1_000_000)
    """The longest that `gate` measures."""
    duration_s: float | None = Field(default=None, ge=0.05, le=1_000_000)
    """The window of a gate's trials, in place of the suite's."""
    warmup_s: float | None = Field(default=None, ge=0, le=1_000_000)
    interleave: bool = True
    """Where that is sound, a pair's trials run at once on one core, and meet the same noise."""


class Method(Spec):
    """What a suite file and a resolved suite share."""

    name: Name
    description: str = ""
    repeats: int = Field(default=6, ge=1, le=10_000)
    """Trials of each variant. Six is the least that gives a 95% interval."""
    duration_s: float = Field(default=3, ge=0.05, le=1_000_000)
    """The measured window of one trial. Unless set, it grows to whole periods of the work."""
    warmup_s: float = Field(default=1, ge=0, le=1_000_000)
    """Unless set, it grows until your own nodes have settled."""
    timeout_s: float = Field(default=20, ge=0.1, le=3600)
    """How long a probe may take to match its peers, or to stop."""
    loss_tolerance_percent: float = Field(default=1, ge=0, le=100)
    """The share of a topic's messages that may be lost before the variant is invalid."""
    skip_tolerance_percent: float = Field(default=5, ge=0, le=100)
    """The share that may go unsent, because timers skipped ticks or sets went unmatched."""
    optional: list[Literal["governor", "frequency_mhz", "allocator", "rmw"]] = []
    """Settings that a variant may go without, if it only inherits them and the host lacks them."""
    dds: Dds = Dds()
    columns: list[str] = []
    """Metrics for the table, beside CPU, latency and memory."""
    comparisons: list[Comparison] = []
    budgets: list[Budget] = []
    gate: Gate = Gate()
    published_source: str = ""
    """Where the published figures and claims come from."""
    published_hardware: str = ""
    """What they were measured on."""
    claims: list[PublishedClaim] = []


class SuiteFile(Method):
    graph: str | None = None
    """A graph file, relative to this one, or a built-in graph. Your own nodes need none."""
    variants: list[VariantEntry] = []
    matrix: Annotated[
        list[Matrix],
        BeforeValidator(
            lambda value: [value] if isinstance(value, dict) else value,
            json_schema_input_type=Matrix | list[Matrix],
        ),
    ] = []
    """One or several. Their variants follow those in 'variants'."""


class Variant(Spec):
    name: Name
    description: str = ""
    extends: str | None = None
    graph: str
    """A key of the suite's graphs."""
    settings: Settings
    published: PublishedFigure | None = None
    unsuitable: str | None = None
    """Why it cannot run a graph that took the place of its own."""
    notes: list[str] = []
    """What it goes without, to suit such a graph."""
    stands_for: list[str] = []
    """The variants that are the same as this one on such a graph, and so do not run."""


class Suite(Method):
    """A suite with its graphs read in and every default filled."""

    graphs: dict[str, Graph]
    variants: list[Variant]
    automatic: list[Length] = []
    """The lengths that nobody set. They are the least, and a variant's `timing` may have more."""

    def graph_of(self, variant: str) -> Graph:
        return next(self.graphs[each.graph] for each in self.variants if each.name == variant)
