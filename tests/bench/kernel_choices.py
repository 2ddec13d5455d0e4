#!/usr/bin/env python3
"""Profiles each GPU kernel, and times each tuning choice changed alone in a copy of the tree.

It needs nvcc, a GPU and, for the profiles, Nsight Compute's `ncu`.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The kernel, the choice, the file in cuda/, and the text in it before and after.
QUAD_LAUNCH = "quad_kernel<QUAD_SLICES>, QUAD_SLICES"
THREAD = "int t = (int)threadIdx.x;"
CHOICES = (
    ("quad", "2 slices", "backproject_quad.cu", QUAD_LAUNCH, "quad_kernel<2>, 2"),
    ("quad", "8 slices", "backproject_quad.cu", QUAD_LAUNCH, "quad_kernel<8>, 8"),
    ("quad", "rows", "backproject.cuh", THREAD, THREAD + " return make_int2(t & 15, t >> 4);"),
    ("quad", "IEEE division", "backproject_quad.cu", "__fdividef(1, 1", "__fdiv_rn(1, 1"),
    ("tile", "16 slices", "tile_shape.cu", "{32, 0, 0, 0, 1, 0}", "{16, 0, 0, 0, 1, 0}"),
    ("tile", "8 slices", "tile_shape.cu", "{32, 0, 0, 0, 1, 0}", "{8, 0, 0, 0, 1, 0}"),
)

PROFILED = ("quad", "tile", "tile --precision exact", "matrix --no-mask", "matrix-exact --no-mask")
METRICS = {
    "texture filter": "l1tex__f_wavefronts.avg.pct_of_peak_sustained_elapsed",
    "shared memory": "l1tex__data_pipe_lsu_wavefronts.avg.pct_of_peak_sustained_elapsed",
    "instruction issue": "sm__inst_issued.avg.pct_of_peak_sustained_active",
    "device memory": "dram__throughput.avg.pct_of_peak_sustained_elapsed",
}


def run(tree: Path, command: str) -> str:
    done = subprocess.run(command.split(), cwd=tree, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout


def build(tree: Path, architecture: str) -> None:
    run(tree, f"make -s -j{os.cpu_count()} CUDA_ARCHS={architecture} build/fdk")


def profile(tree: Path, kernel: str) -> str:
    """How busy each unit is in the fifth launch."""
    name = kernel.split()[0].removesuffix("-exact")
    ncu = f"ncu --clock-control none -k regex:{name}_kernel -s 4 -c 1"
    bench = f"build/fdk bench D --views 1024 --size 1024,1024,256 --quiet --kernel {kernel}"
    lines = run(tree, f"{ncu} --metrics {','.join(METRICS.values())} {bench}").splitlines()
    values = {words[0]: words[-1] for words in map(str.split, lines) if words}
    return ", ".join(f"{unit} {values[metric]}%" for unit, metric in METRICS.items())


def timed(tree: Path, kernel: str) -> str:
    run(tree, f"build/fdk bench D --device cuda --kernel {kernel} --quiet --force --report r.json")
    report = json.loads((tree / "r.json").read_text())
    return f"{report['kernel_gups']:.0f} GUPS, {report['rms_hu']:.4f} HU RMS"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--architecture", default="90", help="as in CUDA_ARCHS")
    architecture = parser.parse_args().architecture
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder) / "fdk"
        shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns("build", ".*"))
        build(tree, architecture)
        for kernel in PROFILED:
            print(f"{kernel}: {timed(tree, kernel)}; {profile(tree, kernel)}", flush=True)
        for kernel, choice, name, before, after in CHOICES:
            source = tree / "cuda" / name
            text = source.read_text()
            if before not in text:
                raise SystemExit(f"cuda/{name} no longer holds {before}")
            source.write_text(text.replace(before, after))
            build(tree, architecture)
            print(f"{kernel}, {choice}: {timed(tree, kernel)}", flush=True)
            source.write_text(text)


if __name__ == "__main__":
    main()
