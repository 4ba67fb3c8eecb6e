# 1 KiB of payload.
uint64 id
uint8[1024] data
