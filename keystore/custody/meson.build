custody_sources = files(
  'cache.c',
  'capture.c',
  'invitation.c',
  'key_file.c',
  'keyring.c',
  'passphrase.c',
  'prompt.c',
  'slot_keys.c',
  'unlock.c',
)
custody_needs = [keystore]
custody = declare_dependency(
  link_with: static_library('custody', custody_sources, dependencies: custody_needs),
  dependencies: custody_needs,
)

libsecret = dependency('libsecret-1', include_type: 'system')
helpers += {'vault-keyring': {'sources': files('keyring_main.c'), 'dependencies': [base, libsecret]}}
