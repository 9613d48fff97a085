broker_sources = files()
broker_needs = [terms, libevent]
broker = declare_dependency(
  link_with: static_library('broker', broker_sources, dependencies: broker_needs),
  dependencies: broker_needs,
)
