#!/usr/bin/env python3
"""Prints how often an arc that was not stated is misjudged on small random scans, in Markdown."""

import argparse
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from alignment import FDK
from numpy.random import Generator

BOTH_ENDS = 0  # in place of an arc: a full turn whose last view repeats the first
NEAR_ARCS, FAR_ARCS = (340, 350, 355, 358, 362, 365, 375, 400), (200, 270, 540, 720)
ARCS = (360,) * 28 + (BOTH_ENDS,) * 12 + NEAR_ARCS * 4 + FAR_ARCS
VIEWS = (36, 45, 48, 60, 72, 90, 120, 180, 200, 360, 500, 720, 1000, 1800)
SAMPLES = ("body",) * 3 + ("loose",) * 2 + ("tilted", "beads", "porous", "gear", "round", "ball")
MOST_PIXELS = 800_000  # in a scan
# The true scans, their arcs, the wrong outcome, and the outcomes that count as that.
TABLE = (
    ("A full turn of either kind", (360, BOTH_ENDS), "Refused", ("refused",)),
    ("360°", (360,), "Taken for both ends", ("both ends",)),
    ("Both ends", (BOTH_ENDS,), "Taken for 360°", ("360",)),
    ("358° or 362°", (358, 362), "Accepted", ("360", "both ends")),
    ("355° or 365°", (355, 365), "Accepted", ("360", "both ends")),
    ("340°, 350°, 375° or 400°", (340, 350, 375, 400), "Accepted", ("360", "both ends")),
    ("200°, 270°, 540° or 720°", FAR_ARCS, "Accepted", ("360", "both ends")),
)


@dataclass
class Scan:
    arc: int
    views: int
    columns: int
    rows: int
    sample: str


def random_scan(random: Generator) -> Scan:
    arc, views = int(random.choice(ARCS)), int(random.choice(VIEWS))
    if random.random() < (0.8 if arc == BOTH_ENDS else 0.2):
        views += 1 if arc == BOTH_ENDS else int(random.choice([1, 1, 3, 7]))
    columns = int(random.choice([64, 96, 128, 192, 256, 400]))
    rows = int(random.choice([1, 4, 16, 32, 64]))
    while views * columns * rows > MOST_PIXELS and rows > 1:
        rows //= 2
    return Scan(arc, views, columns, rows, str(random.choice(SAMPLES)))


def phantom(sample: str, random: Generator, radius: float, height: float) -> str:
    """Solids within about this radius and half height."""
    uniform = random.uniform
    lines: list[list[object]] = []

    def add(solid: str, mu: float, place: complex, z: float, *shape: float) -> None:
        lines.append([solid, mu, place.real * radius, place.imag * radius, z * height, *shape])

    def within(reach: float) -> complex:
        return reach * uniform(0.05, 1) ** 0.5 * np.exp(2j * np.pi * uniform())

    if sample == "body" and random.random() < 0.6:
        sides = radius * np.array([0.92, uniform(0.6, 0.92)])
        add("cylinder", 0.02, within(0.1), 0, *sides, 999, uniform(0, 180))
    elif sample in ("body", "beads", "round", "gear"):
        add("cylinder", 0.02, 0, 0, *[radius * (0.7 if sample == "gear" else 0.92)] * 2, 999)
    elif sample == "porous":  # a core, mounted a little off the axis
        add("cylinder", 0.02, within(random.choice([0.01, 0.03, 0.1])), 0, *[radius * 0.9] * 2, 999)
        pore = uniform(0.015, 0.04) * radius
        for _ in range(random.integers(40, 160)):
            add("sphere", -0.016, within(0.75), uniform(-1, 1), uniform(0.6, 1.4) * pore)
    for _ in range(random.integers(2, 9) if sample in ("body", "loose") else 0):
        solid = str(random.choice(["ellipsoid", "box", "cylinder"]))
        shape = [*uniform(0.03, 0.2, 2) * radius, uniform(0.4, 2) * height]
        turns = uniform(0, 180), uniform(-30, 30)
        add(solid, uniform(0.01, 0.05), within(0.7), uniform(-0.7, 0.7), *shape, *turns)
    for _ in range(random.integers(1, 5) if sample == "beads" else 0):
        add("sphere", 0.06, within(0.75), uniform(-0.8, 0.8), uniform(0.04, 0.12) * radius)
    for _ in range(random.integers(1, 3) if sample == "tilted" else 0):
        shape = [*uniform(0.04, 0.2, 2) * radius, min(uniform(0.5, 2) * height, 0.4 * radius) + 2]
        add("cylinder", 0.05, within(0.6), uniform(-1, 1), *shape, uniform(0, 360), uniform(10, 60))
    if sample == "gear":
        teeth, first = random.choice([2, 3, 4, 6, 12, 24]), random.choice([0, uniform()])
        for place in 0.75 * np.exp(2j * np.pi * (first + np.arange(teeth) / teeth)):
            add("cylinder", 0.03, place, 0, 0.08 * radius, 0.08 * radius, 999)
    if sample == "ball":
        add("sphere", 0.02, within(0.45), 0, uniform(0.15, 0.5) * radius)
    return "units mm\n" + "".join(" ".join(map(str, line)) + "\n" for line in lines)


def write_motion(scan: Scan, random: Generator, folder: Path) -> list[str]:
    """The true angles, and the shifts by which some samples drift and some stages wobble."""
    uniform, count = random.uniform, scan.views
    time, shifts = np.arange(count) / count, np.zeros((count, 2))
    angles = np.linspace(0, 360, count) if scan.arc == BOTH_ENDS else scan.arc * time

    def wave(cycles: int) -> np.ndarray:
        return np.sin(cycles * np.radians(angles) + uniform(0, 2 * np.pi))

    if random.random() < 0.25:
        drift = time ** random.choice([0.5, 1, 2]) * max(1, scan.columns / 200)
        seen = wave(1) if random.random() < 0.6 else random.choice([-1, 1])
        shifts += np.stack([uniform(0.2, 1) * drift * seen, uniform(-0.7, 0.7) * drift], 1)
    if random.random() < 0.2:
        shifts[:, 0] += uniform(0, 0.4) * wave(int(random.integers(1, 4)))
        shifts[:, 0] += random.normal(0, uniform(0, 0.15), count)
        angles = angles + random.normal(0, 0.02, count) + uniform(0, 0.1) * wave(1)
    np.savetxt(folder / "angles.txt", angles)
    np.savetxt(folder / "shifts.txt", shifts)
    return ["--angles=angles.txt", "--shifts=shifts.txt"]


def spoil(scan: Scan, random: Generator, path: Path) -> None:
    """Adds noise to most scans; and to some, hardening, a fixed pattern or a drifting beam."""
    uniform, across = random.uniform, np.linspace(0, 1, scan.columns)
    views = np.fromfile(path, "<f4").reshape(scan.views, scan.rows, scan.columns).astype(float)
    views *= uniform(0.5, 3) / max(views.max(), 1e-9)
    if random.random() < 0.2:
        views = -np.log((np.exp(-1.5 * views) + np.exp(-0.5 * views)) / 2)
    if photons := random.choice([0, 100_000, 10_000, 10_000, 1000, 300]):
        views = -np.log(np.maximum(random.poisson(photons * np.exp(-views)), 1) / photons)
    if random.random() < 0.2:
        size = uniform(0.003, 0.04)
        views += random.normal(0, size, scan.columns) + random.normal(0, size, views.shape[1:])
        views += uniform(0, 0.05) * across
    if random.random() < 0.2:
        level = np.linspace(0, uniform(-0.06, 0.06), scan.views)
        level += random.normal(0, 0.005, scan.views)
        views += level[:, None, None] * (1 + uniform(0, 0.3) * (2 * across - 1))
    views.astype("<f4").tofile(path)


def simulate(scan: Scan, random: Generator, folder: Path) -> list[str]:
    """Writes scan.dat, and returns the options that its user would give."""
    uniform, columns, rows = random.uniform, scan.columns, scan.rows
    half_fan = np.radians(random.choice([2, 8, 15, 20, 30, 40]) / 2)
    sdd = columns / 2 / np.tan(half_fan)
    offset, size = uniform(-4, 4) * (random.random() < 0.7), uniform(0.5, 0.9)
    if random.random() < 0.15:  # a half fan
        share = uniform(0.2, 0.44)
        offset, size = random.choice([-1, 1]) * share * columns, size * (1 + 1.6 * share)
    elif random.random() < 0.15:  # truncated
        size = uniform(1.1, 1.5)
    radius = size * sdd / 2 * np.sin(half_fan)
    (folder / "sample").write_text(phantom(scan.sample, random, radius, max(rows / 4, 2)))
    plane = (rows - 1) / 2 + uniform(-0.7, 0.7) * rows * (random.random() < 0.15)
    known = [f"--sod={sdd / 2}", f"--sdd={sdd}", "--pixel=1", f"--detector-size={columns},{rows}"]
    known += [f"--principal-point={(columns - 1) / 2},{plane}", "--threads=1", "--device=cpu"]
    roll, direction = uniform(-3, 3) * (random.random() < 0.3), random.choice(["cw", "ccw"])
    axis = [f"--axis-column={(columns - 1) / 2 + offset}", f"--roll={roll}"]
    axis += [f"--direction={direction}"]
    command = [FDK, "simulate", "sample", *known, *axis, *write_motion(scan, random, folder)]
    command += [f"--supersample={2 if scan.views * columns * rows < 150_000 else 1}"]
    subprocess.run([*command, "-o", "scan.dat"], cwd=folder, check=True, capture_output=True)
    (folder / "scan.fdk.ini").unlink()
    spoil(scan, random, folder / "scan.dat")
    if scan.views >= 120 and random.random() < 0.1:
        known.append(f"--view-stride={random.choice([2, 3, 7])}")
    elif random.random() < 0.05:
        known.append(f"--view-range={scan.views // 10},{scan.views * 8 // 10}")
    return [*known, *axis] if random.random() < 0.1 else known


def trial(seed: int) -> tuple[Scan, str]:
    """The scan and its outcome, which is empty if the run stopped for another reason."""
    random = np.random.default_rng(seed)
    scan = random_scan(random)
    with tempfile.TemporaryDirectory() as name:
        command = [FDK, "reconstruct", "scan.dat", *simulate(scan, random, Path(name))]
        command += ["--raw-type=f32", "--values=line-integral", "--truncation=none"]
        command += ["--size=2,2,1", "-o", "out.raw"]
        done = subprocess.run(command, cwd=name, capture_output=True, text=True)
    if done.returncode not in (0, 2):
        raise RuntimeError(f"seed {seed}: {done.stderr}")
    if done.returncode:
        return scan, "refused" if "--arc" in done.stderr.splitlines()[-1] else ""
    if "both ends" not in done.stderr:
        return scan, "360"
    # Few views over 365 or 375 degrees can be a turn with both ends.
    same = scan.arc != 360 and abs(360 * scan.views / (scan.views - 1) - scan.arc) < 1
    return scan, "right" if same else "both ends"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(trial, range(parser.parse_args().trials)))
    print("| True scan | Wrong outcome | Count |")
    print("|---|---|---|")
    for title, arcs, fault, outcomes in TABLE:
        wrong = [
            outcome in outcomes
            for scan, outcome in results
            if outcome and scan.arc in arcs and (scan.sample != "round" or fault == "Refused")
        ]
        print(f"| {title} | {fault} | {sum(wrong)} of {len(wrong)} |")


if __name__ == "__main__":
    main()
