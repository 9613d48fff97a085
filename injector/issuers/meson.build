issuers_sources = files()
issuers_needs = [custody]
issuers = declare_dependency(
  link_with: static_library('issuers', issuers_sources, dependencies: issuers_needs),
  dependencies: issuers_needs,
)
