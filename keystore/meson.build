subdir('terms')

keystore_sources = files()
keystore_needs = [terms, audit]
keystore = declare_dependency(
  link_with: static_library('keystore', keystore_sources, dependencies: keystore_needs),
  dependencies: keystore_needs,
)

subdir('custody')
