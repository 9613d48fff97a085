# What the supervisor and the helper share. It needs only libc.
sandbox_shared = declare_dependency(
  link_with: static_library('sandbox-shared', files('layout.c', 'paths.c', 'protocol.c')),
  dependencies: base_libc,
)

sandbox_sources = files(
  'account.c',
  'baseline.c',
  'env_files.c',
  'env_search.c',
  'git_config.c',
  'git_index.c',
  'guard.c',
  'hidden.c',
  'hurry.c',
  'launch.c',
  'listing_cache.c',
  'patrol.c',
  'publish.c',
  'sandbox.c',
  'toolchains.c',
  'trial.c',
  'usage.c',
  'view.c',
  'watch.c',
)
# For git's SHA-1. Static, so that no start pays for loading it.
libmd = dependency('libmd', static: true)
sandbox_needs = [terms, libevent, libmd, sandbox_shared]
sandbox = declare_dependency(
  link_with: static_library('sandbox', sandbox_sources, dependencies: sandbox_needs),
  dependencies: sandbox_needs,
)

filter_compiler = declare_dependency(
  sources: files('filter_compiler.c'),
  dependencies: dependency('libseccomp'),
)
syscall_filters = custom_target(
  output: 'syscall_filters.c',
  command: executable('compile-filters', 'helper/compile_filters.c', dependencies: filter_compiler),
  capture: true,
)

# Static, so that it starts sooner. That cannot be with a sanitizer, nor with a run path among the
# linker's flags, on which glibc's start-up code crashes.
static_link = get_option('b_pie') ? '-static-pie' : '-static'
is_static = get_option('b_sanitize') == 'none'
if is_static and meson.can_run_host_binaries()
  trial = cc.run('int main(void) { return 0; }', args: ['-fPIE', static_link], name: static_link)
  is_static = trial.compiled() and trial.returncode() == 0
endif

helpers += {
  'vault-sandbox': {
    'sources': [
      files('helper/confine.c', 'helper/init.c', 'helper/main.c', 'helper/mounts.c'),
      files('helper/network.c', 'helper/root.c'),
      syscall_filters,
    ],
    'dependencies': sandbox_shared,
    'pie': get_option('b_pie') and not is_static,
    'c_args': '-fPIE',
    'link_args': is_static ? static_link : [],
  },
}
