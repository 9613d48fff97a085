vault_sources = run_command('sh', '-c', 'cd "$0"; find . -name "*.c"', meson.current_source_dir(), check: true).stdout().split()

# The command finds its helpers beside its own real path, so bindir holds only a link to it.
programs_dir = get_option('libexecdir') / 'vault'
programs = [
  executable(
    'vault',
    vault_sources,
    dependencies: [task, meter],
    install: true,
    install_dir: programs_dir,
  ),
]
foreach name, arguments : helpers
  programs += executable(name, kwargs: arguments, install: true, install_dir: programs_dir)
endforeach
