presets_needs = [base, libevent]
presets = declare_dependency(
  link_with: static_library('presets', 'presets.c', 'table.c', dependencies: presets_needs),
  dependencies: presets_needs,
)
