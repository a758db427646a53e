"""DG fields, beside JAX. Copies and files are beside NumPy or CuPy."""

import functools
import math
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sateen
from cases import Case, Row, Rows, inseparable, separable
from projection_jax import quadrature

Function = Callable[..., Any]


def modes_at(xp: Any, degrees: np.ndarray, xi: Any) -> Any:
    """The orthonormal modes at (points, ndim) places in the reference cell, as (points, modes)."""
    legendre = [xp.ones_like(xi), xi]
    for k in range(1, degrees.max()):
        legendre.append(((2 * k + 1) * xi * legendre[k] - k * legendre[k - 1]) / (k + 1))
    table = xp.stack([p * math.sqrt(k + 0.5) for k, p in enumerate(legendre)], axis=-1)
    return math.prod(table[:, j, degrees[:, j]] for j in range(degrees.shape[1]))


def gauss_rule(grid: sateen.Grid, basis: sateen.Basis) -> tuple[np.ndarray, list[np.ndarray]]:
    axes = list(zip(grid.lower, grid.upper, grid.cells, strict=True))
    return quadrature(axes, basis.degrees, basis.degrees.max(axis=0) + 1)


def nodal_rule(grid: sateen.Grid, basis: sateen.Basis) -> tuple[np.ndarray, list[np.ndarray]]:
    """The same form for interpolation, up to order 2, with one axis of nodes."""
    nodes = np.array([-1.0, 1.0, 0.0])[basis.degrees]
    centers = np.ix_(*map(grid.centers, range(grid.ndim)))
    places = [x[..., None] + nodes[:, j] / (2 * grid.cells[j]) for j, x in enumerate(centers)]
    return np.linalg.inv(modes_at(np, basis.degrees, nodes)).T, places


def projected(function: Function, components: int, xp: Any, matrix: Any, x: Sequence[Any]) -> Any:
    parts = [function(xp, x, k).reshape(-1, len(matrix)) @ matrix for k in range(components)]
    return xp.stack(parts, axis=1)


def traceable(function: Function, components: int) -> Function:
    return lambda t, x: [function(np, x, k) for k in range(components)]


def draw_field(case: Case, ndim: int, cell_copies: Callable[[int], float]) -> sateen.Field:
    order, components = case.randint(1, 3 if ndim <= 3 else 2), case.randint(1, 3)
    name = case.choice(["serendipity", "tensor"]) if ndim <= 4 else "serendipity"
    basis = sateen.Basis(name, ndim, order)
    cells = case.extents(ndim, 8 * components * basis.size * cell_copies(basis.size))
    case.describe(cells, f"{name} {order}, {components} components")
    data = case.array(*cells, components * basis.size)
    return sateen.Field(sateen.Grid(0, 1, cells), basis, data)


def projection_rows(case: Case, field: sateen.Field) -> Rows:
    grid, basis, components, size = field.grid, field.basis, field.components, field.data.nbytes
    for name, function, rule in (
        ("project", separable, gauss_rule),
        ("project, no split", inseparable, gauss_rule),
        ("interpolate", separable, nodal_rule),
    )[: 3 if basis.order <= 2 else 2]:
        source, nodal = traceable(function, components), rule is nodal_rule
        plan = sateen.Projection(source, grid, basis, nodal=nodal, device=case.device)
        peer = case.compiled(functools.partial(projected, function, components), *rule(grid, basis))
        yield Row(name, size, functools.partial(plan, out=field.data, wait=False), peer)

    def uncompiled() -> Any:
        matrix, x = gauss_rule(grid, basis)
        xp = case.xp
        return projected(separable, components, xp, xp.asarray(matrix), [*map(xp.asarray, x)])

    source = traceable(separable, components)
    once = functools.partial(sateen.project, source, grid, basis, device=case.device)
    yield Row("project() with no plan", size, once, uncompiled)


def file_rows(case: Case, field: sateen.Field) -> Rows:
    xp, size = case.xp, field.data.nbytes
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "f.gkyl"), Path(folder, "f.npy")

        def write() -> Any:
            field.write(ours)
            return field.data

        def save() -> Any:
            with theirs.open("wb") as file:
                xp.save(file, field.data)
                os.fsync(file)
            return field.data

        yield Row("write", size, write, save)
        read = functools.partial(sateen.read, ours, device=case.device)
        yield Row("read", size, read, lambda: xp.load(theirs))


def field_rows(case: Case) -> Rows:
    field = draw_field(case, case.randint(1, 6), lambda modes: 1)
    data, degrees, size = field.data, field.basis.degrees, field.data.nbytes
    cells, modes, ndim = np.array(field.grid.cells), field.basis.size, field.grid.ndim
    first_modes = size / max(1, modes / 8)  # Memory is read in lines of 8 doubles.

    def evaluated(xp: Any, data: Any, points: Any) -> Any:
        cell = (points * cells).astype(int)
        values = modes_at(xp, degrees, 2 * (points * cells - cell) - 1)
        coefficients = data[tuple(cell.T)].reshape(len(points), -1, modes)
        return (coefficients * values[:, None]).sum(axis=-1)

    def averages(xp: Any, data: Any) -> Any:
        return data[..., ::modes] / math.sqrt(2**ndim)

    def integrals(xp: Any, data: Any) -> Any:
        return averages(xp, data).reshape(cells.prod(), -1).mean(axis=0)

    points = case.array(max(1, cells.prod() // 8), ndim)
    peer = case.compiled(evaluated, data, points)
    yield Row("evaluate", size / 8 + points.nbytes, lambda: field(points), peer)
    yield Row("integrate", first_modes, field.integrate, case.compiled(integrals, data))
    on_device = case.compiled(averages, data)
    on_device()
    yield Row("cell averages", first_modes, field.cell_averages, lambda: np.asarray(on_device()))
    yield Row("copy", 2 * size, lambda: field.to(case.device), data.copy)
    yield from file_rows(case, field)
    yield from projection_rows(case, field)


def weak_rows(case: Case) -> Rows:
    # The peer's quotient holds a matrix for each cell.
    field = draw_field(case, case.randint(1, 3), lambda modes: max(1, modes / 4))
    grid, basis, modes = field.grid, field.basis, field.basis.size
    factor = sateen.project(traceable(inseparable, 1), grid, basis, device=case.device)
    out = field.to(case.device)
    counts = [3 * basis.order // 2 + 1] * grid.ndim
    weights, x = quadrature([(-1, 1, 1)] * grid.ndim, basis.degrees, counts)
    places = np.stack(np.broadcast_arrays(*x), axis=-1).reshape(-1, grid.ndim)
    values = modes_at(np, basis.degrees, places)
    triples = np.einsum("pi,pj,pk->ijk", weights, values, values)

    def product(xp: Any, f: Any, g: Any) -> Any:
        return (f @ values.T) * (g @ values.T)[:, None] @ weights

    def quotient(xp: Any, f: Any, g: Any) -> Any:
        return xp.linalg.solve(xp.tensordot(g, triples, 1), f.mT).mT

    f = field.data.reshape(-1, field.components, modes)
    g = case.xp.from_dlpack(factor).reshape(-1, modes)
    size = 2 * f.nbytes + g.nbytes
    for name, ours, theirs in (
        ("weak product", field.weak_multiply, product),
        ("weak quotient", field.weak_divide, quotient),
    ):
        yield Row(name, size, functools.partial(ours, factor, out), case.compiled(theirs, f, g))
