# What is installed beside the programs.
fs = import('fs')
prefix = get_option('prefix')
datadir = get_option('datadir')

# Where it can be, the link is relative, so that it also works in a staged or moved tree.
link_target = prefix / programs_dir / 'vault'
if get_option('bindir') == 'bin' and not fs.is_absolute(programs_dir)
  link_target = '..' / programs_dir / 'vault'
endif
install_symlink(command_name, pointing_to: link_target, install_dir: get_option('bindir'))

# [file, directory, the command's words that print it]
printed = [
  [command_name + '.1', get_option('mandir') / 'man1', ['manual']],
  [command_name, datadir / 'bash-completion/completions', ['completion', 'bash']],
  ['_' + command_name, datadir / 'zsh/site-functions', ['completion', 'zsh']],
  [command_name + '.fish', datadir / 'fish/vendor_completions.d', ['completion', 'fish']],
]
foreach file : printed
  custom_target(
    output: file[0],
    command: [programs[0], file[2]],
    capture: true,
    install: true,
    install_dir: file[1],
  )
endforeach

units_dir = datadir / 'systemd/user'
install_data('systemd/vault-rotate.timer', install_dir: units_dir)

# [source, name, directory, the text that finds vault in the usual places, where it is instead]
located = [
  [
    'apparmor/vault',
    'vault.profile',
    datadir / 'vault/apparmor',
    '/usr/{,local/}libexec/vault/vault{,-subtask}',
    '"@0@/vault{,-subtask}"'.format(prefix / programs_dir),
  ],
  [
    'systemd/vault-rotate.service',
    'vault-rotate.service',
    units_dir,
    '/usr/bin/env vault',
    '"@0@"'.format(prefix / get_option('bindir') / command_name),
  ],
]
foreach file : located
  copy = configure_file(
    output: file[1],
    command: ['printf', '%s', fs.read(file[0]).replace(file[3], file[4])],
    capture: true,
  )
  install_data(copy, rename: fs.name(file[0]), install_dir: file[2])
endforeach

install_subdir('../docs', install_dir: datadir / 'doc/vault', strip_directory: true)
install_data('../LICENSE', '../injector/meter/prices.LICENSE', install_dir: datadir / 'doc/vault')
