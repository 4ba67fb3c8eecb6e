"""A suite says how to measure, and which variants to compare."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, field_serializer, model_validator

from rosbench.model.base import Name, Respelled, Spec
from rosbench.model.graph import Graph, key_error
from rosbench.model.metrics import without_slashes
from rosbench.model.middleware import key_for
from rosbench.model.rate_search import RateSearch
from rosbench.model.stopping import Stopping

DEFAULT_RMW = "rmw_fastrtps_cpp"
RECORDER = "ros2-bag"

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
MOST_REPEATS = 10_000
Length = Literal["duration_s", "warmup_s"]
LENGTHS: tuple[Length, ...] = get_args(Length)
Layout = Literal["per-node", "grouped", "single"]
Metric = Annotated[str, AfterValidator(without_slashes)]

# The stacks that run the user's own nodes, each named after the setting that gives them.
COMMAND, COMPONENTS = "command", "components"
# The first is the most that glibc accepts.
MALLOC_THRESHOLDS = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
OWN_NODES_KEYS = (COMMAND, COMPONENTS, "directory", "environment")
"""These settings say which nodes run, and not how they run."""


def ends_of_chain(text: str) -> tuple[str, str]:
    """Reads FROM,TO as two names without a leading slash. Raises ValueError."""
    ends = [end.strip().removeprefix("/") for end in text.split(",")]
    if len(ends) != 2 or not all(ends):
        raise ValueError("write a chain as FROM,TO, where each is a topic or a node")
    return ends[0], ends[1]


def _checked_chain(text: str) -> str:
    ends_of_chain(text)
    return text


class Component(Spec):
    """A component is an rclcpp class that a container loads, as `ros2 component types` lists it."""

    package: str
    """The component is in this ROS package."""
    plugin: str
    """The component is this class, such as my_package::Filter."""
    name: str | None = None
    """The node gets this name in place of its own."""
    namespace: str | None = None
    """The node runs in this namespace."""
    parameters: dict[str, bool | int | float | str | list[bool | int | float | str]] = {}
    """The node starts with these ROS parameters."""
    remappings: dict[str, str] = {}
    """Each topic or service name on the left is remapped to the one on the right."""


class Settings(Spec):
    """The settings say how a variant runs its graph."""

    stack: str = "rclcpp"
    """The graph runs on this client library. `rosbench doctor` names the stacks."""
    command: (
        Annotated[str, Field(min_length=1)] | Annotated[list[str], Field(min_length=1)] | None
    ) = None
    """This command runs your own nodes in place of a stack. It is a line for bash, or a list of a
    program and its arguments."""
    components: Annotated[list[Component], Field(min_length=1)] | None = None
    """These components of yours are loaded into rosbench's container, in place of a stack."""
    directory: str | None = None
    """Your own nodes run in this folder, which is relative to the suite's and is the suite's by
    default."""
    environment: dict[Annotated[str, Field(pattern="^[A-Za-z_][A-Za-z0-9_]*$")], str] = {}
    """Your own nodes get these environment variables too."""
    callbacks: bool = True
    """Your own nodes run with the tracer preloaded, which shows their callbacks, topics and
    chains."""
    chains: list[Annotated[str, AfterValidator(_checked_chain)]] = []
    """These chains through your own nodes are timed, beside those that rosbench finds. Each is
    FROM,TO, and each end is a topic or a node."""
    layout: Layout = "per-node"
    """The nodes run in a process each (per-node), in the processes that the graph names (grouped),
    or all in one (single)."""
    executor: str | None = None
    """Callbacks run on this executor, which is by default the first that the stack has."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    """The multi-threaded executor has this many threads, and by default as many as its library
    chooses."""
    intra_process: bool = False
    """Nodes in one process hand messages over by pointer. It needs the layout single or grouped."""
    pooled: bool = False
    """Subscribers hand the buffers of images back to the publisher for reuse, which changes node
    code. It needs intra_process on a stack that has that."""
    timer_slack_us: int | None = Field(default=None, ge=1, le=1_000_000)
    """The kernel may end a sleep this late, so that nearby timers share one wake-up. Its own
    default is 50."""
    priority: int | None = Field(default=None, ge=1, le=99)
    """Every thread of the probes runs under SCHED_FIFO at this priority."""
    lock_memory: bool = False
    """The probes call mlockall, so that none of their pages is faulted in late or swapped out."""
    pinned: bool = False
    """Each process stays on one core, counting down from the last usable one."""
    stress: bool = False
    """stress-ng keeps every core busy beside the probes, at normal priority."""
    memory_limit_bytes: int | None = Field(default=None, ge=2**23, le=2**50)
    """All of the variant's processes share this much memory, in a control group without swap."""
    malloc_arenas: int | None = Field(default=None, ge=1, le=1024)
    """glibc's malloc uses at most this many arenas in each process. It needs the system
    allocator."""
    malloc_thresholds: bool = False
    """glibc's malloc keeps freed blocks of up to 32 MiB for reuse, so that large messages do not
    fault in fresh pages. It needs the system allocator."""
    gogc: int | None = Field(default=None, ge=1, le=1_000_000)
    """Go collects garbage when its heap has grown by this percentage, which is 100 by default."""
    gomemlimit_mib: int | None = Field(default=None, ge=1, le=2**30)
    """The Go runtime has this soft limit on its memory."""
    gomaxprocs: int | None = Field(default=None, ge=1, le=1024)
    """This many threads may run Go code at once."""
    lock_thread: bool = False
    """Go's executor keeps one thread of the operating system."""
    pool_messages: bool = False
    """Go's publishers and subscriptions reuse their messages."""
    allocator: Allocator = "system"
    """Every process has this allocator preloaded. Humble's rclcpp frees some memory with the wrong
    size, and can crash under jemalloc."""
    rmw: Annotated[str, Respelled(key_for)] | None = None
    """ROS 2 runs on this middleware, which is Fast DDS by default. Give its short name, such as
    cyclonedds, or its RMW."""
    transport: Transport | None = None
    """Messages pass between processes by this transport. The default is shared memory on Fast DDS,
    UDP on Cyclone DDS and TCP on Zenoh."""
    shm_segment_bytes: SegmentBytes | Literal["auto"] | None = None
    """Each process has this much shared memory on Fast DDS and Zenoh, and 'auto' fits it to the
    messages. The default is the middleware's own."""
    socket_buffer_bytes: SocketBytes | None = None
    """Each process asks for a UDP receive buffer of this size, which the kernel caps at
    net.core.rmem_max."""
    may_lose: bool = False
    """Lost and unsent messages are shown beside the figures, and do not make the variant
    invalid."""
    containers: int = Field(default=1, ge=1, le=2)
    """With 2, the processes that have no timer run in a second container."""
    allocation: Literal["heap", "preallocated", "loaned"] = "heap"
    """Each message is new (heap), is reused (preallocated), or lies in the middleware's shared
    memory (loaned). The last two need the stack rclcpp-fixed."""
    spin: Spin = "blocking"
    """Nodes that have no timer sleep until there is work (blocking), never sleep (polling), or call
    spin_once, spin_some or spin_all at spin_hz."""
    spin_hz: float | None = Field(default=None, ge=0.001, le=100_000)
    """The spins once, some and all are called at this rate, which is 1 Hz by default."""
    tcp_nodelay: bool = False
    """ROS 1's subscribers turn Nagle's algorithm off."""
    persistent: bool = False
    """ROS 1's service clients keep their connections."""
    exit_on: Exit | None = None
    """The variant times whole processes of the graph's last node. Each exits once it has started,
    had a message, had a reply, or gone through its lifecycle."""
    soak: bool = False
    """The variant runs as a soak test, which keeps checkpoints and judges the trend of memory."""
    highest_rate: RateSearch | None = None
    """Each trial searches for the highest rate that holds these limits."""
    benchmark: str | None = None
    """This microbenchmark runs in place of a graph, on a stack that has microbenchmarks."""
    record: Storage | None = None
    """`ros2 bag record` records the graph's topics in this storage format during each trial."""
    log_per_callback: bool = False
    """Every tick and every message logs one line at the info level."""
    governor: Governor | None = None
    """The CPUs use this cpufreq governor, and by default keep the host's. 'dynamic' is whichever
    one scales with load on the host."""
    frequency_mhz: Frequency | None = None
    """The CPUs' clock is held at this frequency, or at its 'min' or 'max'."""

    @field_serializer("frequency_mhz", "shm_segment_bytes")
    def _as_it_was_read(self, value: Any) -> Any:
        """Returns the value as it is, since pydantic would warn of a later release's choice."""
        return value

    @property
    def runs_own_nodes(self) -> bool:
        return self.stack in (COMMAND, COMPONENTS)

    @property
    def chain_ends(self) -> list[tuple[str, str]]:
        """Returns each of the chains once, as two names without a leading slash."""
        return list(dict.fromkeys(map(ends_of_chain, self.chains)))


class PublishedFigure(Spec):
    """A published figure is somebody else's, from other hardware."""

    cpu_percent: float | None = Field(default=None, ge=0)
    """They measured this CPU use, in percent of one core."""
    metrics: dict[str, float] = {}
    """They measured these other figures, each under the name of rosbench's metric for the same
    thing."""


class PublishedClaim(Spec):
    """A claim is somebody else's ratio between two figures, which the report tests on this host."""

    says: str = Field(min_length=1)
    """This sentence states the claim."""
    of: str
    """The claim is about this variant."""
    metric: Metric = "cpu_percent"
    """The claim is about this metric."""
    to: str | None = None
    """The ratio is to this variant, which is by default the same one."""
    to_metric: Metric | None = None
    """The ratio is to this metric, which is by default the same one."""
    ratio: float = Field(gt=0)
    """They found this ratio."""
    source: str = ""
    """The claim comes from this source, in place of the suite's published_source."""
    hardware: str = ""
    """The claim was measured on this hardware, in place of the suite's published_hardware."""

    @model_validator(mode="after")
    def _has_two_figures(self) -> "PublishedClaim":
        if self.to in (None, self.of) and self.to_metric in (None, self.metric):
            raise key_error(
                "to", "a ratio to itself is 1. Give another variant as to, or a to_metric."
            )
        return self


class _Entry(Settings):
    """A variant and a matrix of variants share these keys."""

    description: str = ""
    """This text says what the variant is, in tables and reports."""
    extends: str | None = None
    """The variant starts from the settings of this earlier one, and drops those that no longer
    apply."""
    graph: str | None = None
    """The variant runs this graph in place of the suite's."""
    parameters: dict[str, Any] = {}
    """The graph's parameters get these values. Null stands for the graph's own value."""
    published: PublishedFigure | None = None
    """These figures of somebody else's are shown beside the variant's."""


class VariantEntry(_Entry):
    """A variant is one way to run a graph."""

    name: Name
    """Tables, comparisons and --only know the variant by this name."""


class Matrix(_Entry):
    """A matrix makes a variant for each combination of its axes' values. Its other keys hold for
    all of them."""

    axes: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)
    """Each axis lists the values of a variant's key or of a graph's parameter. The last axis
    changes fastest."""
    exclude: list[dict[str, Any]] = []
    """These partial combinations are left out. Each gives a value, or a list of values, for some
    axes."""
    name: str | None = None
    """This template, such as '{stack}-{rate_hz}hz', names the variants. By default their values are
    joined with '-'."""


class Dds(Spec):
    """These sizes hold for every variant that sets none of its own."""

    shm_segment_bytes: SegmentBytes | None = None
    """Each process has this much shared memory on Fast DDS and Zenoh. The default is the
    middleware's own."""
    socket_buffer_bytes: SocketBytes | None = None
    """Each process asks for a UDP receive buffer of this size, which the kernel caps at
    net.core.rmem_max."""


def _check_range(at_least: float | None, at_most: float | None) -> None:
    if at_least is not None and at_most is not None and at_least > at_most:
        raise key_error("at_least", "at_least is above at_most. Swap them.")


class Comparison(Spec):
    """A comparison sets one variant against another, with their trials paired by round."""

    of: str
    """This variant is compared."""
    to: str
    """This variant is the reference."""
    metric: Metric = "cpu_percent"
    """The variants are compared in this metric."""
    by: Literal["ratio", "difference"] = "ratio"
    """The comparison is the ratio of the two figures, or their difference."""
    at_most: float | None = None
    """The target is at most this. Missing it is reported, and fails nothing."""
    at_least: float | None = None
    """The target is at least this. With at_most it makes a band."""

    @model_validator(mode="after")
    def _has_a_range(self) -> "Comparison":
        _check_range(self.at_least, self.at_most)
        return self


class Budget(Spec):
    """A budget limits the median of a variant's metric. Breaking it fails the run."""

    of: str
    """The budget is for this variant."""
    metric: Metric = "cpu_percent"
    """The budget limits this metric."""
    to: str | None = None
    """The limit is on the ratio to this other variant, with their trials paired by round."""
    at_most: float | None = None
    """The run fails if the figure is above this."""
    at_least: float | None = None
    """The run fails if the figure is below this."""

    @model_validator(mode="after")
    def _has_a_range(self) -> "Budget":
        if self.at_most is None and self.at_least is None:
            raise key_error("at_most", "this budget has no limit. Give at_most or at_least.")
        if self.of == self.to:
            raise key_error("to", "a ratio to itself is 1. Name another variant.")
        _check_range(self.at_least, self.at_most)
        return self


# A threshold below 0.5 is more likely a fraction, as in 0.05 for 5%, than a measurable change.
Threshold = Annotated[float, Field(ge=0.5, le=10_000)]


class GatedMetric(Spec):
    """The gate fails if a gated metric regresses."""

    metric: Metric
    """The gate watches this metric."""
    threshold_percent: Threshold | None = None
    """A regression of this metric counts from this size, in place of the gate's threshold."""


def _as_gated_metric(value: Any) -> Any:
    if isinstance(value, str) and "=" not in value:
        return {"metric": value}
    if isinstance(value, str) or (isinstance(value, dict) and "metric" not in value):
        raise ValueError("write a metric's name, or {metric: NAME, threshold_percent: 20}")
    return value


class Gate(Spec):
    """These keys say what counts as a regression, and how `gate` looks for one."""

    metrics: list[
        Annotated[
            GatedMetric,
            BeforeValidator(_as_gated_metric, json_schema_input_type=str | GatedMetric),
        ]
    ] = []
    """The gate watches these metrics in place of CPU, loss, latency, memory and its growth. Rates
    and processes always count."""
    threshold_percent: Threshold = 5
    """A regression counts from this size, for CPU, loss, the time of a process or an operation, and
    any metric that is named."""
    variants: list[str] = []
    """The gate runs these variants, and by default all."""
    budget_s: float = Field(default=170, ge=1, le=1_000_000)
    """The gate measures for at most this long."""
    duration_s: float | None = Field(default=None, ge=0.05, le=1_000_000)
    """The gate's trials measure for this long, in place of the suite's duration_s."""
    warmup_s: float | None = Field(default=None, ge=0, le=1_000_000)
    """The gate's trials warm up for this long, in place of the suite's warmup_s."""
    interleave: bool = True
    """Where that is sound, the two trials of a pair run at once, and so meet the same noise."""


class Method(Spec):
    """A suite file and a resolved suite share these keys."""

    name: Name
    """Results and baselines know the suite by this name."""
    description: str = ""
    """This text says what question the suite answers."""
    repeats: int = Field(default=6, ge=1, le=MOST_REPEATS)
    """Each variant has this many trials. Six is the least that gives a 95% interval. Unless it is
    set, it grows until the ratios are precise."""
    duration_s: float = Field(default=3, ge=0.05, le=1_000_000)
    """Each trial measures for this long. Unless it is set, it grows to whole periods of the
    work."""
    warmup_s: float = Field(default=1, ge=0, le=1_000_000)
    """Each trial runs for this long before it measures. Unless it is set, it grows until your own
    nodes have settled."""
    timeout_s: float = Field(default=20, ge=0.1, le=3600)
    """A probe may take this long to match its peers, or to stop."""
    loss_tolerance_percent: float = Field(default=1, ge=0, le=100)
    """A variant is invalid if more than this share of a topic's messages is lost, or of a service's
    calls times out."""
    subscription_loss_tolerance_percent: float = Field(default=100, ge=0, le=100)
    """A variant is invalid if a subscription inside your own nodes loses more than this share of
    its messages. By default that loss is only reported."""
    skip_tolerance_percent: float = Field(default=5, ge=0, le=100)
    """A variant is invalid if more than this share of a topic's messages is never sent, because
    timers skipped ticks or sets went unmatched."""
    optional: list[Literal["governor", "frequency_mhz", "allocator", "rmw"]] = []
    """A variant may go without these settings, if it only inherits them and the host lacks them."""
    dds: Dds = Dds()
    """These buffer sizes hold for every variant that sets none of its own."""
    columns: list[Metric] = []
    """The table shows these metrics beside CPU, latency and memory."""
    comparisons: list[Comparison] = []
    """These pairs of variants are compared, each with a 95% interval."""
    budgets: list[Budget] = []
    """The run fails if it breaks one of these limits."""
    gate: Gate = Gate()
    """These keys say what `gate` counts as a regression, and how it looks for one."""
    published_source: str = ""
    """The published figures and claims come from this source."""
    published_hardware: str = ""
    """The published figures and claims were measured on this hardware."""
    claims: list[PublishedClaim] = []
    """The report tests these ratios of somebody else's on your host."""


class SuiteFile(Method):
    """A suite file says how to measure, and which variants to compare."""

    graph: str | None = None
    """The variants run this graph: a file relative to the suite, a built-in graph, a bag or an
    iRobot topology. Your own nodes need none."""
    variants: list[VariantEntry] = []
    """These variants are measured, and the table has them in this order."""
    matrix: Annotated[
        list[Matrix],
        BeforeValidator(
            lambda value: [value] if isinstance(value, dict) else value,
            json_schema_input_type=Matrix | list[Matrix],
        ),
    ] = []
    """One matrix or a list of them makes more variants, which follow those in 'variants'."""


class Variant(Spec):
    """A resolved variant has all of its settings filled in."""

    name: Name
    """Tables and comparisons know the variant by this name."""
    description: str = ""
    """This text says what the variant is."""
    extends: str | None = None
    """The variant started from the settings of this earlier one."""
    graph: str
    """The variant runs the graph that has this key in the suite's graphs."""
    settings: Settings
    """The variant runs its graph with these settings."""
    published: PublishedFigure | None = None
    """These figures of somebody else's are shown beside the variant's."""
    unsuitable: str | None = None
    """This says why the variant cannot run the graph that --graph gave it."""
    notes: list[str] = []
    """These notes say what --graph and --set changed in the variant."""
    stands_for: list[str] = []
    """These variants are the same as this one on the graph that --graph gave, and so do not run."""


class Suite(Method):
    """A resolved suite has its graphs read in and every default filled in."""

    graphs: dict[str, Graph]
    """The variants run these graphs, by name."""
    variants: list[Variant]
    """These variants are measured."""
    automatic: list[Length] = []
    """Nobody set these lengths, so they are minimums, and a variant's `timing` may have longer
    ones."""
    stopping: Stopping | None = None
    """This rule sets the number of rounds, which `repeats` then follows. It is null if `repeats`
    was given."""

    def graph_of(self, variant: str) -> Graph:
        return next(self.graphs[found.graph] for found in self.variants if found.name == variant)
