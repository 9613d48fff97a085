project(
  'vault',
  'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DVAULT_VERSION="@0@"'.format(meson.project_version()),
  '-I' + meson.project_source_root(),
  '-Wshadow',
  '-Wformat=2',
  '-Wvla',
  '-Wundef',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wno-missing-field-initializers',
  '-fstack-protector-strong',
  '-fstack-clash-protection',
  '-ffunction-sections',
  '-fdata-sections',
  language: 'c',
)
add_project_arguments(
  cc.first_supported_argument('-fcf-protection', '-mbranch-protection=standard'),
  language: 'c',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=3', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections', language: 'c')

command_name = get_option('command_name')
sodium = dependency('libsodium')
jansson = dependency('jansson')
sqlite = dependency('sqlite3')
libevent = dependency('libevent_core')
threads = dependency('threads')

# Each directory defines a library, and the helper programs that it owns: `helpers` holds the
# arguments for executable(), so that they are built, and installed, beside the command.
helpers = {}
subdir('base')
subdir('audit')
subdir('keystore')
subdir('injector')
subdir('vault')
subdir('packaging')
subdir('tests')
