delivery_sources = files('delivery.c')
delivery_needs = [terms, libevent]
delivery = declare_dependency(
  link_with: static_library('delivery', delivery_sources, dependencies: delivery_needs),
  dependencies: delivery_needs,
)
