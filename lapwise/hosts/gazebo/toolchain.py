"""Finds Gazebo 11, and compiles `lockstep.cc` against it the first time."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from lapwise.core.errors import LapwiseError
from lapwise.core.files import atomic_path, cache_folder

SOURCE = Path(__file__).with_name("lockstep.cc")
PROGRAMS = ("g++", "Xvfb", "ip", "unshare")
INCLUDES = ("gazebo-11", "sdformat-*", "ignition/*", "OGRE", "OGRE/Paging", "eigen3")
LIBRARIES = (
    *(f"gazebo{part}" for part in ("", "_physics", "_sensors", "_rendering", "_common", "_transport", "_msgs")),
    *("ignition-math6", "sdformat9", "protobuf", "tbb"),
)


def gazebo_prefix() -> Path:
    chosen = os.environ.get("LAPWISE_GAZEBO")
    server = shutil.which("gzserver", path=str(Path(chosen, "bin")) if chosen else None)
    if server is None:
        raise LapwiseError(
            "Gazebo 11 was not found. Install it with 'micromamba create -p DIR -c conda-forge gazebo=11.15.1', "
            "and set LAPWISE_GAZEBO=DIR."
        )
    return Path(server).absolute().parent.parent


def lockstep_program() -> Path:
    prefix = gazebo_prefix()
    missing = [program for program in PROGRAMS if not shutil.which(program)]
    if missing:
        raise LapwiseError(
            f"Gazebo needs {', '.join(missing)}. Run 'apt install g++ xvfb iproute2 libgl1-mesa-dri libglx-mesa0'."
        )
    program = cache_folder() / "gazebo" / hashlib.sha256(SOURCE.read_bytes() + bytes(prefix)).hexdigest()[:16]
    if not program.exists():
        includes = [
            prefix / "include",
            *(folder for pattern in INCLUDES for folder in (prefix / "include").glob(pattern)),
        ]
        with atomic_path(program) as scratch:
            command = [
                "g++",
                "-O1",
                "-std=c++17",
                str(SOURCE),
                "-o",
                str(scratch),
                *(f"-isystem{path}" for path in includes),
            ]
            command += [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-Wl,--allow-shlib-undefined"]
            compiled = subprocess.run([*command, *(f"-l{name}" for name in LIBRARIES)], capture_output=True, text=True)
            if compiled.returncode:
                raise LapwiseError(
                    f"Compiling against the Gazebo in {prefix} failed. Use conda-forge's.\n{compiled.stderr[-1000:]}"
                )
    return program
