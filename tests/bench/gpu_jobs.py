#!/usr/bin/env python3
"""Times whole jobs on a GPU and prints the rows of the tables in docs/performance.md.

A job runs from process start to exit, from 16-bit TIFFs to a float32 file, and is told only the
distances, the pitch and the volume. Each figure is the median of several runs.
"""

import argparse
import json
import shutil
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

VOXEL_MM = 0.1
PHOTONS = 60000

# Added 1/mm, then the centre and radii in halves of the volume's width and height.
ELLIPSOIDS = (
    (0.02, 0, 0, 0, 0.85, 0.75, 0.8),
    (0.02, 0.4, 0.1, 0, 0.2, 0.2, 0.25),
    (-0.01, -0.3, 0.3, 0.1, 0.15, 0.25, 0.3),
    (0.01, -0.1, -0.4, -0.3, 0.2, 0.12, 0.2),
)


@dataclass(frozen=True)
class Scan:
    """The source is three volume widths from the axis, and the magnification is 2."""

    width: int
    height: int
    views: int
    columns: int
    rows: int
    stated: str = ""  # options that the job gets too
    hidden: str = ""  # options that it must find for itself

    def options(self) -> str:
        sod = 3 * self.width * VOXEL_MM
        pixel = 2 * VOXEL_MM * self.width / self.columns
        size = f"{self.width},{self.width},{self.height}"
        return f"--sod {sod} --sdd {2 * sod} --pixel {pixel} --size {size} --voxel {VOXEL_MM}"


def like_d(views: int = 1440, stated: str = "", hidden: str = "") -> Scan:
    return Scan(1024, 1024, views, 1024, 1024, stated, hidden)


PROBLEMS = {
    "A": Scan(512, 370, 750, 366, 304),
    "B": Scan(640, 480, 360, 640, 480),
    "C": Scan(1000, 466, 321, 1000, 520),
    "D": like_d(),
    "E": Scan(2048, 1024, 1800, 2048, 1024),
}

OTHER_SCANS = {
    "128^3": Scan(128, 128, 180, 128, 128),
    "1999 views": like_d(1999),
    "3142 views": like_d(3142),
    "jittered angles": like_d(stated="--angles jittered.txt"),
    "rolled short scan": like_d(stated="--arc 215", hidden="--roll 0.5 --axis-column 518.8"),
    "half fan": Scan(1024, 1024, 1440, 1024, 1024, "--pixel 0.12,0.2", "--axis-column 110.3"),
    "2000^3": Scan(2000, 2000, 3142, 2000, 2000),
}

FIELDS = "--flat flat.tif --dark dark.tif"
CORRECTIONS = "--rings 1 --zingers 0.3 --smooth 0.7 --beam-hardening 0.05 --cone-correction"
OPTIONS_ON_D = {
    "tile kernel": "--kernel tile",
    "exact": "--precision exact",
    "matrix kernel": "--kernel matrix --no-mask",
    "exact matrix kernel": "--kernel matrix-exact --precision exact --no-mask",
    "one slice": "--size 1024,1024,1",
    "off centre": "--center 0.7,-0.4,2",
    "37 slices off centre": "--size 1000,1000,37 --center 0.7,-0.4,20",
    "half-pixel voxels": "--voxel 0.05",
    "half-pixel voxels, tile": "--voxel 0.05 --kernel tile",
    "two-pixel voxels": "--voxel 0.2 --size 512,512,512",
    "two-pixel voxels, tile": "--voxel 0.2 --size 512,512,512 --kernel tile",
    "nothing to measure": "--axis-column 511.5 --direction cw --arc 360 --i0 60000",
    "flat and dark": FIELDS,
    "all corrections": f"{FIELDS} {CORRECTIONS}",
}
FORMATS = ("v.mha", "v.nrrd", "slices/", "v.vgi", "v.tif", "v.zarr")


def show(label: str, run: Any, more: str) -> None:
    print(f"{label:26} {run['kernel']:12} {run['kernel_gups']:5.0f} GUPS; {more}")


def compress(path: Path) -> None:
    from PIL import Image

    Image.fromarray(tifffile.imread(path)).save(path, compression="tiff_lzw")


@dataclass
class Bench:
    fdk: Path
    work: Path
    repeats: int
    disk: Path | None = None
    results: dict[str, Any] = field(default_factory=dict)

    def run(self, arguments: str, *paths: Path) -> float:
        start = time.perf_counter()
        command: list[str | Path] = [self.fdk, *arguments.split(), *paths]
        done = subprocess.run(command, cwd=self.work, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"fdk {arguments}: {done.stderr}")
        return time.perf_counter() - start

    def remove(self, *names: str | Path) -> None:
        for name in names:
            shutil.rmtree(self.work / name, ignore_errors=True)

    def simulate(self, scan: Scan, name: str = "scan", photons: int = PHOTONS) -> str:
        """Returns the arguments that reconstruct it."""
        half = np.array([scan.width, scan.width, scan.height] * 2) * VOXEL_MM / 2
        lines = (f"ellipsoid {e[0]} {' '.join(map(str, e[1:] * half))}\n" for e in ELLIPSOIDS)
        (self.work / "phantom.txt").write_text("".join(lines))
        self.remove(name)
        noise = f"--photons {photons}" if photons else ""
        self.run(
            f"simulate phantom.txt -o {name}/ {scan.options()} {scan.stated} {scan.hidden} {noise} "
            f"--views {scan.views} --detector-size {scan.columns},{scan.rows} "
            f"--values intensity --i0 {PHOTONS}"
        )
        (self.work / f"{name}.fdk.ini").unlink()
        return f"{name} {scan.options()} {scan.stated} --device cuda"

    def report(self) -> Any:
        path = self.work / "report.json"
        report = json.loads(path.read_text())
        path.unlink()
        return report

    def job(self, label: str, arguments: str, name: str = "v.raw", on_disk: bool = False) -> None:
        folder = (self.disk if on_disk and self.disk else self.work) / "fdk-bench-output"
        runs = []
        for _ in range(self.repeats):
            folder.mkdir()
            form = "--format tiff-slices" if name.endswith("/") else ""
            wall = self.run(
                f"reconstruct {arguments} {form} --report report.json -o", folder / name
            )
            runs.append(self.report() | {"wall_s": wall})
            self.remove(folder)
        run = self.results[label] = sorted(runs, key=lambda r: r["wall_s"])[len(runs) // 2]
        job_gups = run["gups"] * run["seconds"] / run["wall_s"]
        memory = f"{run['peak_memory_bytes'] / 2**30:.2f} GiB"
        show(label, run, f"job {run['wall_s']:.3f} s, {job_gups:.0f} GUPS, {memory}")

    def check(self, label: str, options: str) -> None:
        self.run(f"bench {options} --device cuda --report report.json")
        run = self.results[label] = self.report()
        error = f"{run['rms_hu']:.4f} HU RMS, {run['bias_hu']:+.4f} HU bias"
        show(label, run, f"in all {run['gups']:.0f} GUPS; {error}")

    def wall(self, label: str, seconds: float) -> None:
        self.results[label] = {"wall_s": seconds}
        print(f"{label:26} {seconds:.3f} s")

    def problems(self) -> None:
        for name, scan in PROBLEMS.items():
            self.simulate(scan, photons=0)
            self.check(f"{name} without noise", f"{name} --files scan")
            self.check(f"{name} exact", f"{name} --files scan --precision exact")
            arguments = self.simulate(scan)
            self.check(f"{name} with noise", f"{name} --files scan")
            self.job(name, arguments)
        self.job("E capped", f"{arguments} --gpu-memory 6G --memory 4G")

    def others(self) -> None:
        jitter = np.random.default_rng(1).uniform(-0.4, 0.4, 1440)
        np.savetxt(self.work / "jittered.txt", (np.arange(1440) + jitter) / 4)
        for name, scan in OTHER_SCANS.items():
            self.job(name, self.simulate(scan))
        self.check("4000 wide", "--size 4000,4000,1000 --views 3600 --detector-size 4000,1000")
        self.check("E from memory", "E")

    def features(self) -> None:
        tifffile.imwrite(self.work / "flat.tif", np.full((1024, 1024), PHOTONS, np.uint16))
        tifffile.imwrite(self.work / "dark.tif", np.zeros((1024, 1024), np.uint16))
        arguments = self.simulate(PROBLEMS["D"])
        self.job("D again", arguments)
        for name, options in OPTIONS_ON_D.items():
            self.job(name, f"{arguments} {options}")
        for name in FORMATS:
            self.job(name, arguments, name)
        self.job("16-bit", f"{arguments} --type u16")
        if self.disk:
            self.job("to disk", arguments, on_disk=True)
        self.wall("preview", self.run(f"preview {arguments} -o sheet.png --force"))
        with ProcessPoolExecutor() as pool:
            list(pool.map(compress, (self.work / "scan").glob("*.tif"), chunksize=16))
        self.job("LZW", arguments)

    def batch(self) -> None:
        scan, names = PROBLEMS["B"], [f"b{i:02}" for i in range(20)]
        options = self.simulate(scan).removeprefix("scan")
        for name in names:
            shutil.copytree(self.work / "scan", self.work / name)
        (self.work / "out").mkdir()
        apart = sum(self.run(f"reconstruct {name} {options} -o out/{name}.raw") for name in names)
        self.wall("20 x B, one by one", apart)
        self.remove("out")
        self.wall("20 x B", self.run(f"reconstruct --batch {' '.join(names)} {options} -o out/"))
        self.remove("out", *names)


def main() -> None:
    parts = ("problems", "others", "features", "batch")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--fdk", type=Path, default=Path(__file__).parents[2] / "build/fdk")
    parser.add_argument("--scratch", type=Path, default="/dev/shm", help="needs 60 GB of room")
    parser.add_argument("--disk", type=Path, help="a folder on a real disk, for one more job")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--json", type=Path, help="write every run's report here")
    args = parser.parse_args()
    work = args.scratch.resolve() / "fdk-bench"
    bench = Bench(args.fdk.resolve(), work, args.repeats, args.disk and args.disk.resolve())
    work.mkdir()
    try:
        for part in args.parts:
            getattr(bench, part)()
    finally:
        shutil.rmtree(work)
        if args.json:
            args.json.write_text(json.dumps(bench.results, indent=1))


if __name__ == "__main__":
    main()
