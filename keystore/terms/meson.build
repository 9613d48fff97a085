terms_sources = run_command('sh', '-c', 'cd "$0"; ls *.c', meson.current_source_dir(), check: true).stdout().split()
terms_needs = [base]
terms = declare_dependency(
  link_with: static_library('terms', terms_sources, dependencies: terms_needs),
  dependencies: terms_needs,
)
