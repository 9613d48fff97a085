sandbox_sources = files()
sandbox_needs = [terms, libevent]
sandbox = declare_dependency(
  link_with: static_library('sandbox', sandbox_sources, dependencies: sandbox_needs),
  dependencies: sandbox_needs,
)
