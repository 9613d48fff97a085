"""Shows what scripts/test installed to the test's user, to whom the checkout may be closed."""

import contextlib
from pathlib import Path

import isolation

MNT_DETACH = 2


@contextlib.contextmanager
def shown_at(source: Path, target: Path):
    assert source.exists(), f"{source} is missing; scripts/test installs it"
    target.mkdir()
    isolation.bind(source, target)
    try:
        yield
    finally:
        # Else removing the scratch directory would remove the installation.
        isolation.libc.umount2(bytes(target), MNT_DETACH)
