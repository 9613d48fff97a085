"""Puts each test process in its own network and mount namespaces, with only loopback."""

import contextlib
import ctypes
import os
import shutil
import subprocess
from pathlib import Path

CLONE_NEWNS = 0x00020000
CLONE_NEWNET = 0x40000000
MS_BIND = 0x1000
MS_REC = 0x4000
MS_PRIVATE = 0x40000
MNT_DETACH = 2
PR_CAP_AMBIENT = 47
PR_CAP_AMBIENT_CLEAR_ALL = 4

ORDINARY_UID = 4242
# An address for documentation, on each test's own loopback. It is not a private one.
PUBLIC_ADDRESS = "203.0.113.7"
LINK_LOCAL_ADDRESS = "169.254.7.7"  # on that loopback too
libc = ctypes.CDLL(None, use_errno=True)


def check(result: int, what: str) -> None:
    if result != 0:
        reason = os.strerror(ctypes.get_errno())
        raise OSError(f"{what}: {reason}; run the tests with scripts/test")


def bind(source: Path, target: Path) -> None:
    check(libc.mount(bytes(source), bytes(target), None, MS_BIND, None), f"binding {target}")


@contextlib.contextmanager
def in_memory(directory: Path):
    """Covers it with a tmpfs of the same owner. A disk can take a minute to drop a large tree."""
    owner = directory.stat()
    options = f"mode=755,uid={owner.st_uid},gid={owner.st_gid}".encode()
    check(libc.mount(b"none", bytes(directory), b"tmpfs", 0, options), f"covering {directory}")
    try:
        yield
    finally:
        libc.umount2(bytes(directory), MNT_DETACH)


def replace_system_file(scratch: Path, name: str, text: str) -> None:
    copy = scratch / name
    copy.write_text(text)
    copy.chmod(0o644)
    bind(copy, Path("/etc") / name)


def enter(scratch: Path) -> None:
    check(libc.unshare(CLONE_NEWNS | CLONE_NEWNET), "making namespaces")
    check(libc.mount(None, b"/", None, MS_REC | MS_PRIVATE, None), "making mounts private")
    addresses = (PUBLIC_ADDRESS, LINK_LOCAL_ADDRESS)
    for words in ["link set lo up", *(f"address add {address} dev lo" for address in addresses)]:
        subprocess.run(["ip", *words.split()], check=True, env={"PATH": "/usr/sbin:/bin"})
    Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")
    replace_system_file(scratch, "hosts", "127.0.0.1 localhost\n::1 localhost\n")
    if os.geteuid() == 0:
        user = f"tester:x:{ORDINARY_UID}:{ORDINARY_UID}:Tester:/nonexistent:/bin/sh\n"
        replace_system_file(scratch, "passwd", Path("/etc/passwd").read_text() + user)
    # An ordinary caller holds these only to get this far; the product must not inherit them.
    libc.prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)


def copy_programs(built: Path, scratch: Path) -> Path:
    """Gives the command in a copy, since the checkout may be closed to an ordinary user."""
    copy = scratch / "programs"
    copy.mkdir()
    for file in built.glob("vault*"):
        if file.is_file():
            shutil.copy(file, copy)
    return copy / "vault"


def map_hosts(address: str, *names: str) -> None:
    """Makes the names resolve to a loopback address, for this test process and its children."""
    hosts = Path("/etc/hosts")
    kept = [line for line in hosts.read_text().splitlines() if line.split()[1] not in names]
    hosts.write_text("\n".join(kept + [f"{address} {name}" for name in names]) + "\n")
