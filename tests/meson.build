cmocka = dependency('cmocka', required: false, disabler: true)

unit_tests = run_command('sh', '-c', 'cd "$0"/unit; ls test_*.c', meson.current_source_dir(), check: true).stdout().split()
foreach file : unit_tests
  name = file.split('.')[0]
  test(
    name,
    executable(name, 'unit' / file, dependencies: [cmocka, task, meter, broker_rules]),
    env: {'VAULT_TEST_DATA': meson.project_source_root() / '../shared/data'},
    timeout: 300,
  )
endforeach

if cc.get_id() == 'clang'
  subdir('fuzz')
endif
