sql_sources = files('file_lock.c', 'sql.c', 'sqlite.c')
sql_needs = [base, sqlite]
sql = declare_dependency(
  link_with: static_library('sql', sql_sources, dependencies: sql_needs),
  dependencies: sql_needs,
)
