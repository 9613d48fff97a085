ssh_needs = [sandbox, terms, libevent]
ssh = declare_dependency(
  link_with: static_library(
    'ssh',
    files('agent.c', 'known_hosts.c', 'openssh.c', 'packet.c', 'ssh.c'),
    dependencies: ssh_needs,
  ),
  dependencies: ssh_needs,
)
