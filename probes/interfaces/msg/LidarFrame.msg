# 131,072 points, each x, y, z and intensity.
uint64 id
float32[524288] data
