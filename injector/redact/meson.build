# The broker process links this too.
masker = declare_dependency(
  link_with: static_library(
    'masker',
    files('mask/binary.c', 'mask/decoder.c', 'mask/encodings.c', 'mask/escape.c', 'mask/json.c'),
    files('mask/masker.c', 'mask/matcher.c', 'mask/parts.c', 'mask/sieve.c'),
    dependencies: base,
  ),
  dependencies: base,
)

redact_sources = files(
  'relay/input.c',
  'relay/output.c',
  'relay/port.c',
  'relay/relay.c',
  'relay/screen.c',
  'relay/terminal.c',
)
redact_needs = [masker, libevent]
redact = declare_dependency(
  link_with: static_library('redact', redact_sources, dependencies: redact_needs),
  dependencies: redact_needs,
)
