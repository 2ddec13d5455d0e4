#!/usr/bin/env python3
"""Prints the errors of `fdk align` on noisy scans of random phantoms, as a Markdown table."""

import argparse
import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

FDK = os.environ.get("FDK", str(Path(__file__).resolve().parents[2] / "build/fdk"))
WIDTH_MM = 128  # of the detector, at a magnification of 2
SAMPLES = ("shepp-logan", "beads", "rounded", "box", "rod", "wide", "loose")
# The axis's offset as a share of the width, and what moved to make it.
SCANS = {
    "Full turn": (0.0, "axis"),
    "Short scan": (0.0, "axis"),
    "Half fan, 25%": (0.25, "axis"),
    "Half fan, 25%, moved detector": (0.25, "detector"),
    "Half fan, 45%": (0.45, "axis"),
    "Half fan, 45%, moved detector": (0.45, "detector"),
}


def phantom(sample: str, random: np.random.Generator, radius: float, height: float) -> str:
    """A tilted body with ellipsoids in it, or those alone, within this radius and half height."""
    solid, size = {
        "rounded": ("ellipsoid", (0.8, 0.65, 0.75)),
        "box": ("box", (0.5, 0.4, 0.6)),
        "rod": ("cylinder", (0.6, 0.6, 3)),
        "wide": ("ellipsoid", (1.3, 1.15, 2)),
        "loose": ("", (0.9, 0.9, 1.3)),
    }[sample]
    sides = np.array(size) * (radius, radius, height) * random.uniform(0.85, 1.1, 3)
    mu, tilt = random.uniform(0.4, 1) / radius, random.uniform(0, 6 if sample == "rod" else 25)
    lines = (
        [[solid, mu, *random.uniform(-0.08, 0.08, 3) * radius, *sides, 0, tilt]] if solid else []
    )
    room = np.minimum(sides, (np.inf, np.inf, 1.5 * height))
    for _ in range(8):
        place, radii = random.uniform(-0.5, 0.5, 3) * room, random.uniform(0.06, 0.22, 3) * sides[1]
        turns = random.uniform(0, 180, 2)
        lines.append(["ellipsoid", mu * random.uniform(0.4, 1.5), *place, *radii, *turns])
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def trial(scan: str, seed: int, arguments: argparse.Namespace) -> tuple[float, float, bool]:
    """The errors of the column and the roll, and whether the rest was found as it is.

    A refused scan has infinite errors.
    """
    random = np.random.default_rng([seed, list(SCANS).index(scan)])
    share, moved = SCANS[scan]
    columns, rows = arguments.columns, arguments.columns * 3 // 4
    fan = random.uniform(10, 24)
    sdd = WIDTH_MM / 2 / np.tan(np.radians(fan / 2))
    arc = 180 + fan + random.uniform(2, 25) if scan == "Short scan" else 360
    offset = share * random.choice([-1, 1]) + random.uniform(-1, 1) * (0.002 if share else 0.03)
    column, roll = (columns - 1) / 2 + offset * columns, random.uniform(-1.2, 1.2)
    direction, sample = random.choice(["cw", "ccw"]), SAMPLES[seed % len(SAMPLES)]
    radius = 0.95 * WIDTH_MM / 2 * (0.5 + abs(offset) * (1 if share else -1))
    known = [f"--sod={sdd / 2}", f"--sdd={sdd}", f"--pixel={WIDTH_MM / columns}", f"--arc={arc}"]
    known += [f"--detector-size={columns},{rows}", "--i0=50000", "--threads=1"]
    hidden = [f"--axis-column={column}", f"--roll={roll}", f"--direction={direction}"]
    hidden += [f"--principal-point={column},{(rows - 1) / 2}"] if moved == "detector" else []
    hidden += [f"--views={columns}", f"--photons={arguments.photons}", f"--seed={seed}"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if sample not in SAMPLES[:2]:
            (folder / sample).write_text(phantom(sample, random, radius, WIDTH_MM * 3 / 16))
        simulate = [FDK, "simulate", sample, *known, *hidden, "-o", "scan.dat"]
        subprocess.run(simulate, cwd=folder, check=True, capture_output=True)
        (folder / "scan.fdk.ini").unlink()
        beam = 1 + arguments.slope * np.linspace(-0.5, 0.5, columns)
        counts = np.fromfile(folder / "scan.dat", "<u2").reshape(-1, columns)
        np.rint(counts * beam).clip(0, 65535).astype("<u2").tofile(folder / "scan.dat")
        align = [FDK, "align", "scan.dat", *known, "--raw-type=u16"]
        printed = subprocess.run(align, cwd=folder, check=False, capture_output=True, text=True)
    if "give --axis-column" in printed.stderr:
        return np.inf, np.inf, False
    printed.check_returncode()
    found = dict(re.findall(r"^([a-z-]+) = (\S+)$", printed.stdout, re.MULTILINE))
    right = found["direction"] == direction and ("principal-point" in found) == (moved != "axis")
    return abs(float(found["axis-column"]) - column), abs(float(found["roll"]) - roll), right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, default=512, help="and views; rows are 3/4 of it")
    parser.add_argument("--photons", type=int, default=10000)
    parser.add_argument("--slope", type=float, default=0, help="of the beam, from side to side")
    parser.add_argument("--trials", type=int, default=28, help="for each kind of scan")
    arguments = parser.parse_args()
    print("| Scan | Axis error, px | Roll error, ° | Roll within 0.05° | The rest right |")
    print("|---|---|---|---|---|")
    count = arguments.trials
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for scan in SCANS:
            results = list(pool.map(trial, [scan] * count, range(count), [arguments] * count))
            columns, rolls, right = np.array(results).T
            errors = [f"{np.median(e):.3f}; {e.max():.3f}" for e in (columns, rolls)]
            counts = [f"{int(passed.sum())} of {count}" for passed in (rolls <= 0.05, right)]
            print("|", " | ".join([scan, *errors, *counts]), "|", flush=True)


if __name__ == "__main__":
    main()
