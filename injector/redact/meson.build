redact_sources = files()
redact_needs = [base, libevent, threads]
redact = declare_dependency(
  link_with: static_library('redact', redact_sources, dependencies: redact_needs),
  dependencies: redact_needs,
)
