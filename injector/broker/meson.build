# The supervisor's side. It needs neither TLS nor HTTP.
broker_needs = [terms, libevent]
broker = declare_dependency(
  link_with: static_library(
    'broker',
    files('batch.c', 'broker.c', 'map.c', 'messages.c', 'network.c', 'trust.c'),
    dependencies: broker_needs,
  ),
  dependencies: broker_needs,
)

llhttp = dependency('libllhttp', required: false)
if not llhttp.found()
  # Debian 12 has only its sources, in the package node-llhttp.
  llhttp_headers = include_directories('/usr/share/include/llhttp', is_system: true)
  llhttp = declare_dependency(
    link_with: static_library(
      'llhttp',
      files('/usr/share/llhttp/api.c', '/usr/share/llhttp/http.c', '/usr/share/llhttp/llhttp.c'),
      c_args: ['-w', '-DLLHTTP_STRICT_MODE=1'],
      include_directories: llhttp_headers,
    ),
    include_directories: llhttp_headers,
  )
endif

subdir('aws')

# What the process reads and decides, without any I/O.
broker_rules_needs = [broker, meter, masker, llhttp, dependency('zlib'), dependency('libzstd')]
broker_rules = declare_dependency(
  link_with: static_library(
    'broker-rules',
    files('parse/inflater.c', 'parse/dns.c', 'parse/greeting.c', 'parse/http.c', 'parse/proxy.c'),
    files('parse/target.c', 'rules/address.c', 'rules/keys.c', 'rules/objection.c'),
    files('rules/question.c', 'rules/refusal.c'),
    files('rules/request.c', 'rules/routes.c', 'rules/site.c'),
    aws_sources,
    dependencies: broker_rules_needs,
  ),
  dependencies: broker_rules_needs,
)

broker_filter = custom_target(
  output: 'broker_filter.c',
  command: executable('compile-filter', 'gateway/compile_filter.c', dependencies: filter_compiler),
  capture: true,
)

helpers += {
  'vault-broker': {
    'sources': [
      files('gateway/client.c', 'gateway/confine.c', 'gateway/exchange.c', 'gateway/forward.c'),
      files('gateway/held.c', 'gateway/link.c', 'gateway/main.c', 'gateway/stream.c'),
      files('gateway/relay.c', 'gateway/reply.c', 'gateway/tls.c', 'gateway/upstream.c'),
      broker_filter,
    ],
    'dependencies': [
      broker_rules,
      dependency('libevent_extra'),
      dependency('openssl', version: '>= 3'),
    ],
  },
}
