"""Installs micromamba into the folder named, for machines that have only Python."""

import asyncio
import os
import sys

import rattler


async def install(prefix: str) -> None:
    packages = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1]))
    # rattler's threads can crash the interpreter while it shuts down.
    os._exit(0)
