"""The text of each DDS's configuration file."""

from collections.abc import Sequence

from rosbench.model.suite import Dds, Transport

# Unless told otherwise, Fast DDS gives up its search for a free port after this many.
_PORT_TRIES = 100

_FAST_DDS = """\
<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shm</transport_id>
      <type>SHM</type>
      <segment_size>{shm_segment_bytes}</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <receiveBufferSize>{socket_buffer_bytes}</receiveBufferSize>
      <maxInitialPeersRange>{participants}</maxInitialPeersRange>
      <interfaceWhiteList><address>{address}</address></interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="rosbench" is_default_profile="true">
    <rtps>
      <builtin>
        <mutation_tries>{port_tries}</mutation_tries>
        <metatrafficUnicastLocatorList>
          <locator><udpv4><address>{address}</address></udpv4></locator>
        </metatrafficUnicastLocatorList>
        <initialPeersList>
{locators}        </initialPeersList>
      </builtin>
      <userTransports>
{shm_transport}        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
{endpoints}</profiles>
"""

# With no other transport, discovery goes through shared memory too.
_FAST_DDS_WITHOUT_UDP = """\
<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shm</transport_id>
      <type>SHM</type>
      <segment_size>{shm_segment_bytes}</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="rosbench" is_default_profile="true">
    <rtps>
      <builtin><mutation_tries>{port_tries}</mutation_tries></builtin>
      <userTransports><transport_id>shm</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
"""

_CYCLONE_DDS = """\
<?xml version="1.0" encoding="UTF-8"?>
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <Interfaces><NetworkInterface address="{address}"/></Interfaces>
      <AllowMulticast>false</AllowMulticast>
    </General>
    <Discovery>
      <ParticipantIndex>auto</ParticipantIndex>
      <MaxAutoParticipantIndex>{participants}</MaxAutoParticipantIndex>
      <Peers>{peers}</Peers>
    </Discovery>
    <Internal>
      <SocketReceiveBufferSize max="{socket_buffer_bytes} B"/>
    </Internal>
{iceoryx}  </Domain>
</CycloneDDS>
"""

_LOCATOR = "          <locator><udpv4><address>{}</address></udpv4></locator>\n"
_SHM_TRANSPORT = "        <transport_id>shm</transport_id>\n"
_ICEORYX = "    <SharedMemory><Enable>true</Enable></SharedMemory>\n"

# But for data sharing, these are what the RMW sets when it is not told to take QoS from the XML.
_DATA_SHARING = """\
  <data_writer profile_name="rosbench_writer" is_default_profile="true">
    <qos>
      <publishMode><kind>SYNCHRONOUS</kind></publishMode>
      <data_sharing><kind>AUTOMATIC</kind></data_sharing>
    </qos>
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
  </data_writer>
  <data_reader profile_name="rosbench_reader" is_default_profile="true">
    <qos><data_sharing><kind>AUTOMATIC</kind></data_sharing></qos>
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
  </data_reader>
"""


def fast_dds(
    transport: Transport | None, sizes: Dds, participants: int, addresses: Sequence[str]
) -> str:
    """Data sharing has only UDP beside it, so that a fallback shows on the loopback device."""
    return _FAST_DDS.format(
        participants=participants,
        port_tries=max(participants, _PORT_TRIES),
        address=addresses[0],
        locators="".join(map(_LOCATOR.format, sorted(set(addresses)))),
        shm_transport=_SHM_TRANSPORT if transport in (None, "shared-memory") else "",
        endpoints=_DATA_SHARING if transport == "data-sharing" else "",
        **sizes.model_dump(),
    )


def fast_dds_without_udp(sizes: Dds, participants: int) -> str:
    tries = max(participants, _PORT_TRIES)
    return _FAST_DDS_WITHOUT_UDP.format(port_tries=tries, **sizes.model_dump())


def cyclone_dds(
    transport: Transport | None, sizes: Dds, participants: int, addresses: Sequence[str]
) -> str:
    return _CYCLONE_DDS.format(
        participants=participants,
        address=addresses[0],
        peers="".join(f'<Peer Address="{each}"/>' for each in sorted(set(addresses))),
        iceoryx=_ICEORYX if transport == "shared-memory" else "",
        **sizes.model_dump(),
    )
