"""Makes a manylinux wheel of one that was built against conda-forge's libraries.

auditwheel would leave out libstdc++, of which those need a newer one than old systems have. The program
runs in a process of its own, so its copy cannot clash with another package's.

usage: bundle_libraries.py WHEEL LIBRARY_FOLDER OUT_FOLDER
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

GLIBC = (2, 28)
SYSTEM_LIBRARIES = {"libc", "libdl", "libm", "libpthread", "librt"}


def output_of(*command: str | Path, **environment: str) -> str:
    return subprocess.check_output(command, text=True, env={**os.environ, **environment})


def libraries_of(program: Path, folder: Path) -> set[Path]:
    names = re.findall(r"(\S+) =>", output_of("ldd", program, LD_LIBRARY_PATH=str(folder)))
    return {folder / name for name in names if name.split(".")[0] not in SYSTEM_LIBRARIES and "/" not in name}


def require_old_glibc(file: Path) -> None:
    versions = re.findall(r"GLIBC_(\d+)\.(\d+)", output_of("objdump", "--private-headers", file))
    newest = max(((int(major), int(minor)) for major, minor in versions), default=GLIBC)
    if newest > GLIBC:
        sys.exit(f"{file.name} needs glibc {newest[0]}.{newest[1]}")


def main(wheel: Path, folder: Path, out: Path) -> None:
    tool = sys.executable, "-m", "wheel"
    with tempfile.TemporaryDirectory() as scratch:
        output_of(*tool, "unpack", wheel, "--dest", scratch)
        [contents] = Path(scratch).iterdir()
        programs = list(contents.glob("passproof/bin/*"))
        bundle = contents / "passproof.libs"
        bundle.mkdir()
        for library in {library for program in programs for library in libraries_of(program, folder)}:
            shutil.copy(library, bundle)
        for file in [*programs, *bundle.iterdir()]:
            require_old_glibc(file)
            output_of("strip", "--strip-unneeded", file)
        # conda-forge's libraries look beside themselves already.
        output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../../passproof.libs", *programs)
        out.mkdir(exist_ok=True)
        output_of(*tool, "pack", contents, "--dest-dir", out)
    tag = f"manylinux_{GLIBC[0]}_{GLIBC[1]}_{platform.machine()}"
    print(out / output_of(*tool, "tags", "--remove", "--platform-tag", tag, out / wheel.name).strip())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
