# Needs only libc, so that pid 1 can link it.
base_libc = declare_dependency(
  link_with: static_library(
    'base-libc',
    files('buffer.c', 'channel.c', 'error.c', 'io.c', 'memory.c', 'process.c', 'strings.c'),
    files('units.c', 'wire.c'),
    implicit_include_directories: false,
  ),
)

base = declare_dependency(
  link_with: static_library(
    'base',
    files('json.c', 'options.c', 'secret.c', 'text.c'),
    c_args: '-DVAULT_COMMAND="@0@"'.format(command_name),
    dependencies: [sodium, jansson],
    implicit_include_directories: false,
  ),
  dependencies: [base_libc, sodium, jansson],
)

subdir('sql')
