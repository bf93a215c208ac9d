"""Makes a folder hold conda-forge packages, with no conda on the machine."""

import argparse
import asyncio
import os

import rattler


async def install(folder: str, packages: list[str], platform: rattler.Platform) -> None:
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, platforms=[platform, "noarch"], virtual_packages=system)
    await rattler.install(records, folder, platform=platform, show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", type=rattler.Platform, default=rattler.Platform.current())
    parser.add_argument("folder")
    parser.add_argument("packages", nargs="+")
    asyncio.run(install(**vars(parser.parse_args())))
    os._exit(0)  # rattler's threads can crash the interpreter as it shuts down
