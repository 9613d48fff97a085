task_sources = files(
  'accounts.c',
  'control.c',
  'delegation.c',
  'foresight.c',
  'gate.c',
  'inside.c',
  'issue.c',
  'letter.c',
  'notify.c',
  'plan.c',
  'prepare.c',
  'refusals.c',
  'renewals.c',
  'report.c',
  'supervisor.c',
  'task.c',
)
task_needs = [custody, fleet, sandbox, presets, delivery, redact, broker, ssh, issuers]
task = declare_dependency(
  link_with: static_library('task', task_sources, dependencies: task_needs),
  dependencies: task_needs,
)

helpers += {'vault-subtask': {'sources': files('subtask_main.c'), 'dependencies': task}}
