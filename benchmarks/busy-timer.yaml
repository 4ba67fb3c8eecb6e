name: busy-timer
topics: {}
nodes:
  worker: {callbacks: [{rate_hz: 100, work_us: 5000}]}
