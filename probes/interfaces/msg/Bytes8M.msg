# 8 MiB of payload.
uint64 id
uint8[8388608] data
