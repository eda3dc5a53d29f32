"""Installing the missing tools from conda-forge. Nothing else in ramnet downloads anything."""

import asyncio
import os
import platform
import re

from filelock import FileLock

from ramnet.files import write_file
from ramnet.progress import Progress, silent
from ramnet_hdl.tools.cache import cache_folder
from ramnet_hdl.tools.catalogue import PROGRAMS, find, installed_list, installed_packages, prefix, variable
from ramnet_hdl.tools.errors import ToolError

COMPILERS = {PROGRAMS["c++"].package, PROGRAMS["cc"].package}


def install(progress: Progress = silent) -> list[str]:
    """Fetch every tool that is missing or too old from conda-forge into the cache.

    Parameters
    ----------
    progress : callable, optional
        Called as `progress(task, done, total)` at each step.

    Returns
    -------
    list of str
        The packages that were added.

    Examples
    --------
    >>> install()  # doctest: +SKIP
    ['gcc_impl_linux-64', 'gxx_impl_linux-64', 'iverilog', 'verilator', 'yosys']
    """
    if not _missing():
        return []
    progress("waiting for another installation", 0, None)
    with FileLock(cache_folder("tools") / "install.lock"):
        if not (missing := _missing()):
            return []
        if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
            raise ToolError(f"ramnet installs tools only on x86-64 Linux. Put these on PATH: {', '.join(missing)}.")
        # conda-forge's Verilator brings the compilers that it was built for, and they have the sanitizers.
        wanted = sorted({*installed_packages(), *missing, *(COMPILERS if "verilator" in missing else ())})
        try:
            asyncio.run(_fetch(wanted, progress))
        except Exception as error:  # py-rattler's errors share no base class.
            cause = str(error).strip().partition("\n")[0]
            raise ToolError(
                f"could not install {', '.join(missing)} from conda-forge: {cause}\n"
                "Check the network and the free space and try again, or put the tools on PATH."
            ) from error
        _escape_compiler_paths()
        write_file(installed_list(), "\n".join(wanted))
    return missing


def _missing() -> list[str]:
    packages = set()
    for name, program in PROGRAMS.items():
        try:
            find(name)
        except ToolError:
            if os.environ.get(variable(name)):
                raise  # The user chose this file, so installing another would not help.
            packages.add(program.package)
    return sorted(packages)


async def _fetch(packages: list[str], progress: Progress) -> None:
    import rattler  # It is slow to load, and seldom needed.

    oldest = {program.package: program.oldest for program in PROGRAMS.values()}
    downloads = cache_folder("tools") / "downloads"
    progress("choosing packages from conda-forge", 0, None)
    records = await rattler.solve(
        ["conda-forge"],
        [f"{package} >={oldest.get(package, 0)}" for package in packages],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    progress(f"installing {len(records)} packages, {sum(each.size or 0 for each in records) >> 20} MB", 0, None)
    # Linking every package again repairs an installation that was interrupted or damaged.
    names = {each.name.normalized for each in records}
    await rattler.install(records, prefix(), cache_dir=downloads, reinstall_packages=names, show_progress=False)


def _escape_compiler_paths() -> None:
    """GCC's specs name the folder of its libraries without quotes, so that a space in it would break every link."""
    folder = str(prefix())
    for specs in prefix().glob("lib/gcc/*/*/specs"):
        write_file(specs, specs.read_text().replace(folder, re.sub(r"[\s%|{};]", r"\\\g<0>", folder)))
