"""The package on seeded random cases that nobody tuned for, each operation beside a peer.

Usage: PYTHONPATH=bench/peers python bench/sweep/python cpu|cuda [FILTER]...

A case is named FAMILY-SIZE-DRAW. Each result is checked against the peer's. A GPU needs CuPy and
JAX's CUDA build.
"""

import importlib.util
import itertools
import sys

import fields
import sateen
import species
import splines
import stencils
from cases import BYTES, Case
from ranking import measure, print_rankings

DRAWS = 2
FAMILIES = {
    "fields": fields.field_rows,
    "weak": fields.weak_rows,
    "species": species.species_rows,
    "stencils": stencils.matrix_rows,
    "vectors": stencils.vector_rows,
    "splines": splines.spline_rows,
    "mass": splines.mass_rows,
}


def main(device: str, *filters: str) -> bool:
    """Whether all results agree with the peers'."""
    if device == "cuda" and not (sateen.gpu_count() and importlib.util.find_spec("cupy")):
        print("There is no GPU, or CuPy is not installed")
        return True
    timings = []
    for family, size, draw in itertools.product(FAMILIES, BYTES, range(DRAWS)):
        case = Case(f"{family}-{size}-{draw}", size, device)
        if not filters or any(word in case.name for word in filters):
            timings += [measure(case, row) for row in FAMILIES[family](case)]
    print_rankings(timings, device)
    return not any(timing.is_wrong for timing in timings)


sys.exit(0 if main(*sys.argv[1:]) else 1)
