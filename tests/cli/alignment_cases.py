"""Scans whose geometry the program has to find, and what it found."""

import re

import numpy as np
from analytic import body_with_beads, rod, write_views


def rods_and_beads(radius):
    """A body that shows something at every height, near the axis too."""
    rods = [rod(0.03, 0.1 * radius, 0.4 * radius, -0.2 * radius), rod(0.04, 1.2, -1, 1.5)]
    return [*body_with_beads(radius), *rods]


def noisy(views, photons=1e4):
    counts = np.random.default_rng(1).poisson(photons * np.exp(-views))
    return -np.log(np.maximum(counts, 1) / photons)


def unaligned(folder, scan, views):
    """The arguments that a user has before aligning: no axis, roll or direction."""
    hidden = ("--axis-column", "--roll", "--direction")
    np.savetxt(folder / "angles.txt", scan.angles)
    known = [option for option in scan.options() if not option.startswith(hidden)]
    if scan.shifts is not None:
        np.savetxt(folder / "shifts.txt", scan.shifts)
        known.append("--shifts=shifts.txt")
    return [*write_views(folder, views), *known, "--angles=angles.txt"]


def align(fdk, *arguments):
    """The printed values by name, and their confidences in the same order."""
    text = fdk("align", *arguments).stdout
    values = dict(re.findall(r"^([a-z-]+) = (\S+)$", text, re.MULTILINE))
    found = float(values["axis-column"]), float(values["roll"]), values["direction"]
    return found, re.findall(r"^# confidence: (\w+)", text, re.MULTILINE)
