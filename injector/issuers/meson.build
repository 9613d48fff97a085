issuers_sources = files('account.c', 'journal.c', 'lease.c', 'rotation.c', 'shell.c')
issuers_needs = [custody]
issuers = declare_dependency(
  link_with: static_library('issuers', issuers_sources, dependencies: issuers_needs),
  dependencies: issuers_needs,
)

helpers += {
  'vault-issuer': {
    'sources': files(
      'helper/anthropic.c',
      'helper/aws.c',
      'helper/github.c',
      'helper/https.c',
      'helper/issuer.c',
      'helper/main.c',
      'helper/oauth.c',
      'helper/openai.c',
      'helper/openrouter.c',
    ),
    'dependencies': [terms, dependency('libcurl'), dependency('libcrypto')],
  },
}
