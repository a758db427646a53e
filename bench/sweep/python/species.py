"""Kinetic species, beside JAX. The magnetic field and the mass are 1."""

import functools
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import sateen
from cases import Case, Row, Rows, separable
from fields import gauss_rule, projected, traceable
from projection_jax import quadrature

warnings.simplefilter("ignore", sateen.ResolutionWarning)


def profile(t: float, x: Sequence[Any]) -> Any:
    return 1 + sum(x[j] for j in range(len(x))) / 8


def moment_matrix(species: sateen.Species, energy: Any) -> np.ndarray:
    """Takes all coefficients of a configuration cell to those of M0 and M2."""
    grid, cdim, degrees = species.grid, species.cdim, species.basis.degrees
    velocities = sateen.Grid(grid.lower[cdim:], grid.upper[cdim:], grid.cells[cdim:])
    axes = list(zip(velocities.lower, velocities.upper, velocities.cells, strict=True))
    weights, v = quadrature(axes, degrees[:, cdim:], [3] * len(axes))
    volume = math.prod((upper - lower) / (2 * cells) for lower, upper, cells in axes)
    volume *= 2 * math.pi if species.kind == "gyrokinetic" else 1
    squares = 2 * energy(v).reshape(-1, len(weights))
    integrals = volume * np.stack([np.ones_like(squares), squares]) @ weights
    is_same = (degrees[:, None, :cdim] == species.basis.configuration.degrees).all(axis=-1)
    return np.einsum("kvm,mc->vmkc", integrals, is_same).reshape(-1, 2 * is_same.shape[1])


def species_rows(case: Case) -> Rows:
    kind = case.choice(["gyrokinetic", "vlasov"])
    has_mu, is_tiny = kind == "gyrokinetic", case.size == "tiny"
    cdim = 1 if is_tiny else case.randint(1, 3)
    vdim = 2 if has_mu else case.randint(cdim, 2 if is_tiny else 3)
    order = case.randint(1, 2 if cdim < 3 else 1)
    lower, upper = [0] * cdim + [-5] * vdim, [1] * cdim + [5] * vdim
    if has_mu:
        lower[-1], upper[-1] = 0, 10

    def make(cells: list[int], device: str) -> sateen.Species:
        grid, bmag = sateen.Grid(lower, upper, cells), 1 if has_mu else None
        return sateen.Species(kind, grid, cdim=cdim, order=order, mass=1, bmag=bmag, device=device)

    def energy(v: Sequence[Any]) -> Any:
        return v[0] ** 2 / 2 + v[1] if has_mu else sum(part**2 for part in v) / 2

    def maxwellian(xp: Any, x: Sequence[Any], component: int) -> Any:
        both = profile(0, x[:cdim])  # The density and the temperature.
        scale = both * (2 * math.pi * both) ** (-(vdim + has_mu) / 2)
        return scale * xp.exp(-energy(x[cdim:]) / both)

    speeds = [8 if is_tiny else case.randint(8, 8 + 96 // vdim**2) for _ in range(vdim)]
    cell_bytes = 8 * make([1] * cdim + speeds, "cpu").basis.size * math.prod(speeds)
    species = make(case.extents(cdim, cell_bytes) + speeds, case.device)
    case.describe(species.grid.cells, f"{kind} {cdim}x{vdim}v, order {order}")
    f = sateen.Field(species.grid, species.basis, device=case.device)
    rule, size = gauss_rule(species.grid, species.basis), f.data.nbytes

    fill = sateen.Distribution(species, traceable(separable, 1))
    peer = case.compiled(functools.partial(projected, separable, 1), *rule)
    yield Row("species", size, lambda: fill(out=f), peer)
    heat = sateen.Distribution(species, density=profile, temperature=profile)
    peer = case.compiled(functools.partial(projected, maxwellian, 1), *rule)
    # The peer does not rescale to the density that the grid cuts off.
    yield Row("Maxwellian", size, lambda: heat(out=f), peer, tolerance=1e-2)

    def moments(xp: Any, f: Any, matrix: Any) -> Any:
        both = f.reshape(-1, len(matrix)) @ matrix
        return both.reshape(len(both), 2, -1).swapaxes(0, 1)

    peer = case.compiled(moments, case.xp.from_dlpack(f), moment_matrix(species, energy))
    yield Row("moments", size, lambda: species.moments(f, "M0", "M2"), peer)
