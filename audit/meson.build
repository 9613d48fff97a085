audit_sources = files('chain.c', 'export.c', 'reader.c', 'trace.c', 'verify.c', 'witness.c')
audit_needs = [sql]
audit = declare_dependency(
  link_with: static_library('audit', audit_sources, dependencies: audit_needs),
  dependencies: audit_needs,
)
