custody_sources = files()
custody_needs = [keystore]
custody = declare_dependency(
  link_with: static_library('custody', custody_sources, dependencies: custody_needs),
  dependencies: custody_needs,
)
