name: timer
topics: {}
nodes:
  worker: {callbacks: [{rate_hz: 100}]}
