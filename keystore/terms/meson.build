terms_sources = files(
  'aws_key.c',
  'binding.c',
  'budget.c',
  'policy.c',
  'providers.c',
  'recognise.c',
  'scope.c',
  'subset.c',
)
terms_needs = [base]
terms = declare_dependency(
  link_with: static_library('terms', terms_sources, dependencies: terms_needs),
  dependencies: terms_needs,
)
