# 1 MiB of payload.
uint64 id
uint8[1048576] data
