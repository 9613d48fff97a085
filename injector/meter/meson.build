meter_sources = files()
meter_needs = [base]
meter = declare_dependency(
  link_with: static_library('meter', meter_sources, dependencies: meter_needs),
  dependencies: meter_needs,
)
