task_sources = files()
task_needs = [custody, sandbox, delivery, redact, broker]
task = declare_dependency(
  link_with: static_library('task', task_sources, dependencies: task_needs),
  dependencies: task_needs,
)
