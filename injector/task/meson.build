task_sources = files(
  'accounts.c',
  'gate.c',
  'issue.c',
  'notify.c',
  'plan.c',
  'prepare.c',
  'refusals.c',
  'report.c',
  'supervisor.c',
  'task.c',
)
task_needs = [custody, sandbox, delivery, redact, broker]
task = declare_dependency(
  link_with: static_library('task', task_sources, dependencies: task_needs),
  dependencies: task_needs,
)
