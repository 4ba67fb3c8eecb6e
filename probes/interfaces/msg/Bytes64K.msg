# 64 KiB of payload.
uint64 id
uint8[65536] data
