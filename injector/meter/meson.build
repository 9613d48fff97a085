# The price table as a string literal.
built_in_prices = custom_target(
  input: 'prices.tsv',
  output: 'prices.inc',
  command: [find_program('sed'), '-e', '/^#/d', '-e', 's/.*/"&"NEWLINE/', '@INPUT@'],
  capture: true,
)

meter_sources = files(
  'anthropic.c',
  'call.c',
  'charge.c',
  'cost.c',
  'demand.c',
  'filter.c',
  'gemini.c',
  'litellm.c',
  'meter.c',
  'openai.c',
  'openai_chat.c',
  'openai_responses.c',
  'openrouter.c',
  'outline.c',
  'prices.c',
  'reply.c',
  'usage.c',
)
meter_needs = [base]
meter = declare_dependency(
  link_with: static_library('meter', meter_sources, built_in_prices, dependencies: meter_needs),
  dependencies: meter_needs,
)
