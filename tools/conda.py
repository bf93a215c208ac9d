"""Usage: conda.py FOLDER PACKAGE... Makes FOLDER hold those conda-forge packages, with no conda on the machine."""

import asyncio
import os
import sys

import rattler


async def install(folder: str, packages: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
    os._exit(0)  # rattler's threads can crash the interpreter as it shuts down
