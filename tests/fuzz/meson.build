# scripts/fuzz builds these. A target has a STAND_IN() for each function in its `stand_ins`.
fuzz_targets = {
  'backup': {},
  'git': {},
  'http': {},
  'mcp': {
    'sources': files('../../vault/mcp/server.c', '../../vault/mcp/tools.c', '../../vault/support/budget.c'),
    'stand_ins': ['fork', 'gate_run', 'print_json', 'store_open'],
  },
  'messages': {},
  'meter': {},
  'names': {},
  'output': {},
  'scope': {},
  'settings': {'sources': files('../../vault/support/dotenv.c')},
  'ssh': {'stand_ins': ['accept4', 'known_hosts_find', 'ssh_agent_ask']},
}

fuzz_common = static_library('fuzz', 'fuzz.c', dependencies: base, build_by_default: false)
foreach name, target : fuzz_targets
  link_args = ['-fsanitize=fuzzer']
  foreach function : target.get('stand_ins', [])
    link_args += '-Wl,--wrap=' + function
  endforeach
  executable(
    name,
    name + '.c',
    target.get('sources', []),
    dependencies: [task, meter, broker_rules],
    link_whole: fuzz_common,
    link_args: link_args,
    build_by_default: false,
  )
endforeach
