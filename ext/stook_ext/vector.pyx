"""Picks the vector routines for this CPU."""

import os

_NAMES = ("portable", "avx2", "avx512")


def instruction_sets():
    return _NAMES[:widest_level() + 1]


def instruction_set():
    return _NAMES[simd.level]


def use(name):
    global simd
    if name not in instruction_sets():
        raise ValueError(f"this CPU runs {', '.join(instruction_sets())}, not {name!r}")
    simd = routines_for(_NAMES.index(name))


use(os.environ.get("STOOK_INSTRUCTIONS") or instruction_sets()[widest_level()])
