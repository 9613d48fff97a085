sql_sources = files('file_lock.c', 'sql.c', 'sqlite.c')
sql_needs = [base, sqlite]

# Only its header is needed to build: the library is loaded when a server is first used.
libpq = dependency('libpq', version: '>= 14', required: get_option('postgresql'))
if libpq.found()
  sql_sources += files('postgres/libpq.c', 'postgres/link.c', 'postgres/postgres.c')
  sql_needs += libpq.partial_dependency(compile_args: true).as_system()
else
  sql_sources += files('postgres/absent.c')
endif

sql = declare_dependency(
  link_with: static_library('sql', sql_sources, dependencies: sql_needs),
  dependencies: sql_needs,
)
