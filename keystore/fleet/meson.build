fleet_needs = [custody, libevent]
fleet = declare_dependency(
  link_with: static_library('fleet', files('backlog.c', 'machines.c', 'watch.c'), dependencies: fleet_needs),
  dependencies: fleet_needs,
)

executable(
  'admits',
  meson.project_source_root() / 'scripts/benchmarks/admits.c',
  dependencies: custody,
  build_by_default: false,
)
