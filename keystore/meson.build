subdir('terms')

keystore_sources = files(
  'agents.c',
  'approvals.c',
  'backup.c',
  'entries.c',
  'ledger.c',
  'notes.c',
  'rekey.c',
  'sealed/archive.c',
  'sealed/books.c',
  'sealed/cipher.c',
  'sealed/codec.c',
  'sealed/holdings.c',
  'sealed/node.c',
  'sealed/owners.c',
  'sealed/presence.c',
  'sealed/record.c',
  'sealed/root.c',
  'sealed/schema.c',
  'sealed/task_records.c',
  'sealed/transaction.c',
  'sealed/tree.c',
  'slots.c',
  'store.c',
  'task_begin.c',
  'tasks.c',
  'versions.c',
)
keystore_needs = [terms, audit]
keystore = declare_dependency(
  link_with: static_library('keystore', keystore_sources, dependencies: keystore_needs),
  dependencies: keystore_needs,
)

subdir('custody')
subdir('fleet')
