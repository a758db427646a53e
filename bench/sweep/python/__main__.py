"""The package on seeded random cases that nobody tuned for, each operation beside a peer.

Usage: PYTHONPATH=bench/peers python bench/sweep/python cpu|cuda [FILTER]...

A case is named FAMILY-SIZE-DRAW. Each result is checked against the peer's. A GPU needs CuPy and
JAX's CUDA build.
"""

import importlib.util
import sys

import sateen

DEVICE, *FILTERS = sys.argv[1:]
if DEVICE == "cuda" and not (sateen.gpu_count() and importlib.util.find_spec("cupy")):
    print("There is no GPU, or CuPy is not installed")
    sys.exit(0)

import fields  # noqa: E402
import species  # noqa: E402
import splines  # noqa: E402
import stencils  # noqa: E402
from cases import BYTES, Case  # noqa: E402
from ranking import measure, print_rankings  # noqa: E402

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

timings = []
for family, rows_of in FAMILIES.items():
    for size in BYTES:
        for draw in range(DRAWS):
            case = Case(f"{family}-{size}-{draw}", size, DEVICE)
            if not FILTERS or any(word in case.name for word in FILTERS):
                timings += [measure(case, row) for row in rows_of(case)]
print_rankings(timings, DEVICE)
sys.exit(any(timing.is_wrong for timing in timings))
