"""Kinetic species as Gkeyll stores them: their phase space, distributions and moments."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._library import (
    NULL,
    CData,
    Handle,
    Ints,
    PathLike,
    c_string,
    construct,
    expect,
    ffi,
    lib,
    struct,
    text,
)
from .arrays import View
from .comm import as_communicator, collective, collectively
from .device import DeviceLike, as_device
from .errors import ResolutionWarning, warn
from .field import Field
from .function import Function, FunctionLike, Parameters, explaining_nan
from .grid import Basis, Grid, c_box, read_box
from .plan import Plan, quadrature_points

Geometry = FunctionLike | Field | os.PathLike | None


class Species:
    """A phase grid with its basis, mass, maps and geometry. It never changes.

    `kind` is "gyrokinetic", "vlasov" or "neutral", and the first `cdim` directions of `grid` are
    configuration space. Each map or part of the geometry is a function, a Field, or the path of a
    .gkyl file. `bmag` and the profiles take physical coordinates, and the others the grid's.
    With `comm`, the ranks split configuration space, `cuts` of them along each direction.
    """

    @collective("comm")
    def __init__(
        self,
        kind: str,
        grid: Grid,
        *,
        cdim: int,
        mass: float | None = None,
        order: int = 1,
        basis: str = "serendipity",
        bmag: Geometry = None,
        jacobgeo: Geometry = None,
        position_map: Geometry = None,
        velocity_map: Geometry = None,
        inverse_metric: Geometry = None,
        parameters: Mapping[str, float] | None = None,
        device: DeviceLike = "cpu",
        comm: Any = None,
        cuts: Ints | None = None,
    ) -> None:
        expect(grid, Grid, "grid")
        if not 0 < cdim < grid.ndim:
            raise ValueError(f"cdim must be 1 to {grid.ndim - 1}, not {cdim}")
        if order < 1:
            raise ValueError(f"order must be 1 or 2, not {order}")
        self.kind, self.cdim, self.comm = kind, cdim, as_communicator(comm)
        self.device = device = as_device(device, self.comm)
        self._grid = grid
        self._positions, velocities = _part_of(grid, 0, cdim), _part_of(grid, cdim, grid.ndim)
        self._parameters = Parameters(parameters)
        self._functions: dict[str, Function] = {}
        fields = {
            "position_map": self._geometry("position_map", position_map, self._positions),
            "velocity_map": self._geometry("velocity_map", velocity_map, velocities),
            "jacobgeo": self._geometry("jacobgeo", jacobgeo, self._positions),
            "inverse_metric": self._geometry("inverse_metric", inverse_metric, self._positions),
            "bmag": self._geometry("bmag", bmag, self._positions),
        }
        self._parameters.bind(self._functions.values())
        options = struct(
            "sateen_species_options",
            grid=grid._struct,
            kind=kind,
            cdim=cdim,
            order=order,
            basis=basis,
            mass=mass,
            block=self.comm and c_box(self.comm.split(grid.cells[:cdim], cuts)),
            **{name: geometry[0] for name, geometry in fields.items()},
            **self._parameters.fields(),
        )
        create = device._construct, lib.sateen_species_create, device._context, options
        with explaining_nan(self._functions.values()):
            self._pointer = collectively(self.comm, *create)
        self._handle = device._own(self._pointer, lib.sateen_species_destroy)
        self._pattern = self._pattern_of(lib.sateen_species_field(self._pointer))
        self._moments: Handle | None = None
        self._moment_patterns: dict[int, Field] = {}

    @property
    def grid(self) -> Grid:
        """The phase grid, in computational coordinates."""
        return self._grid

    @property
    def basis(self) -> Basis:
        """The basis of its distributions."""
        return self._pattern.basis

    def _geometry(self, name: str, source: Geometry, grid: Grid) -> CData:
        if source is None:
            return struct("sateen_geometry")
        if isinstance(source, os.PathLike) or (
            isinstance(source, str) and source.endswith(".gkyl")
        ):
            return struct("sateen_geometry", path=source)
        if isinstance(source, Field):
            return struct("sateen_geometry", field=source._on(self.device, name))
        map = self._functions.get("position_map") if name == "bmag" else None
        self._functions[name] = function = Function(source, grid, self._parameters, map=map)
        return struct("sateen_geometry", function=function.handle)

    def _physical_grids(self) -> tuple[Grid, Grid]:
        """Boxes around the physical positions and phase space, where traces are checked."""
        lower, upper = np.array(self._grid.lower), np.array(self._grid.upper)
        for name, part in (
            ("position_map", np.s_[: self.cdim]),
            ("velocity_map", np.s_[self.cdim :]),
        ):
            function = self._functions.get(name)
            if function and not function.names:
                samples = function.evaluate(np.linspace(lower[part], upper[part], 9))
                if np.all(np.ptp(samples, axis=0) > 0):
                    lower[part], upper[part] = samples.min(axis=0), samples.max(axis=0)
        phase_space = Grid(lower, upper, self._grid.cells)
        return _part_of(phase_space, 0, self.cdim), phase_space

    def _pattern_of(self, shape: CData) -> Field:
        return Field._pattern(
            Grid._read(shape.grid),
            Basis._read(shape.basis),
            components=shape.components or 1,
            layout=read_box(shape.layout) or None,
            device=self.device,
            comm=self.comm,
        )

    def _phase_array(self, array: Any, name: str, *, writable: bool) -> tuple[View, CData]:
        """A distribution's memory and layout, from a Field or from an array without ghosts."""
        if not isinstance(array, Field):
            view = View(array, self.device, name)
            return view.require(name, self._pattern.shape, writable=writable), NULL
        array._on(self.device, name, writable=writable)
        own = self.basis
        if (array.grid, array.basis.name, array.shape[-1]) != (self._grid, own.name, own.size):
            raise ValueError(f"{name} must have one component of {own} on {self._grid}")
        return array._view, array._boxes[0]

    def project(
        self, function: FunctionLike, *, t: float = 0.0, out: Any = None, **options: Any
    ) -> Any:
        """The stored form of f(t, x), a function of all physical coordinates. See Distribution."""
        return Distribution(self, function, t=t, **options)(t, out)

    def maxwellian(self, *, t: float = 0.0, out: Any = None, **options: Any) -> Any:
        """The Maxwellian of `density`, `drift` and `temperature`. See Distribution."""
        return Distribution(self, t=t, **options)(t, out)

    @collective()
    def moments(self, distribution: Any, *names: str) -> Any:
        """Takes moments in one pass: a Field for one name, or else a tuple of them.

        The names are "M0", "M1", "M2", "M2par", "M2perp", "M2ij", "density", "drift",
        "temperature", "Tpar", "Tperp", "MaxwellianMoments" and "BiMaxwellianMoments".
        """
        if not names:
            raise TypeError("name at least one moment, such as 'density'")
        device = self.device
        view, layout = self._phase_array(distribution, "the distribution", writable=False)
        options = struct("sateen_moments_run_options", distribution=view.pointer, layout=layout)
        fields = {}
        for moment in map(_moment_named, names):
            if moment not in fields:
                fields[moment] = field = self._moment_field(moment)
                field.time = getattr(distribution, "time", 0.0)
                options.out[moment] = field._view.pointer
        if self._moments is None:
            pointer = device._construct(lib.sateen_moments_create, self._pointer)
            self._moments = device._own(pointer, lib.sateen_moments_destroy, self._handle)

        def run(plan: Handle) -> None:
            device._call(lib.sateen_moments_run, plan.pointer, options)
            device.synchronize()

        collectively(self.comm, run, self._moments)
        results = tuple([fields[_moment_named(name)] for name in names])
        return results[0] if len(results) == 1 else results

    def _moment_field(self, moment: int) -> Field:
        if moment not in self._moment_patterns:
            shape = ffi.new("sateen_field *")
            self.device._call(lib.sateen_moment_field, self._pointer, moment, shape)
            self._moment_patterns[moment] = self._pattern_of(shape)
        return self._moment_patterns[moment]._like(self.device, zeroed=False)

    def write_geometry(self, prefix: PathLike) -> list[str]:
        """Writes the maps and the geometry as PREFIX-NAME.gkyl, for postgkyl. Returns the paths."""
        if self.comm and self.comm.size > 1:
            raise ValueError("write the geometry from a species that is not split among ranks")
        paths, header = [], ffi.new("sateen_file_header *")
        for part in range(lib.SATEEN_PART_COUNT):
            if lib.sateen_species_part_header(self._pointer, part, header):
                paths.append(
                    f"{os.fsdecode(prefix)}-{text(lib.sateen_species_part_name(part))}.gkyl"
                )
                writer = construct(lib.sateen_writer_create, c_string(paths[-1]), header)
                try:
                    self.device._call(lib.sateen_species_part_write, self._pointer, part, writer)
                    self.device._call(lib.sateen_writer_commit, writer)
                finally:
                    lib.sateen_writer_destroy(writer)
        return paths

    def __repr__(self) -> str:
        directions = f"{self.cdim}x{self._grid.ndim - self.cdim}v"
        return f"<Species: {self.kind} {directions}, {self.basis.name}, on {self.device.name}>"


@functools.cache
def _moment_named(name: str) -> int:
    return construct(lib.sateen_moment_from_name, c_string(name))


def _part_of(grid: Grid, begin: int, end: int) -> Grid:
    return Grid(grid.lower[begin:end], grid.upper[begin:end], grid.cells[begin:end])


@dataclasses.dataclass(frozen=True)
class Report:
    """How a Maxwellian's latest run went.

    `passes` counts those of the correction. `cut_off` is the largest fraction of a cell's particles
    outside the velocity grid. `coarseness` above 1 means that the velocity cells are too wide.
    """

    passes: int
    cut_off: float
    coarseness: float
    warnings: tuple[str, ...]


class Distribution(Plan):
    """A plan that fills a species' array.

    Give `function`, of all physical coordinates, or the profiles of a Maxwellian, of the physical
    positions. `temperature` is in energy units; with `perpendicular_temperature` it is a
    bi-Maxwellian's parallel one. With neither, each call takes the `moments` of the `shape`
    "maxwellian" or "bimaxwellian". The density always matches; `correct` makes the drift and the
    temperatures match too, to `tolerance`. The other options are a Projection's.
    """

    @collective("species")
    def __init__(
        self,
        species: Species,
        function: FunctionLike | None = None,
        *,
        density: FunctionLike | None = None,
        drift: FunctionLike | None = None,
        temperature: FunctionLike | None = None,
        perpendicular_temperature: FunctionLike | None = None,
        shape: str = "maxwellian",
        points: Ints | None = None,
        correct: bool = False,
        tolerance: float | None = None,
        max_passes: int | None = None,
        parameters: Mapping[str, float] | None = None,
        t: float = 0.0,
    ) -> None:
        expect(species, Species, "species")
        run = struct("sateen_distribution_run_options")
        super().__init__(species.device, species.comm, parameters, run)
        self._species, self._has_run = species, False
        self._options = {
            "shape": shape,
            "points": quadrature_points(points, species.grid.ndim),
            "correct": bool(correct),
            "tolerance": tolerance,
            "max_passes": max_passes,
        }
        sources = {
            "function": function,
            "density": density,
            "drift": drift,
            "temperature": temperature,
            "perpendicular_temperature": perpendicular_temperature,
        }
        collectively(species.comm, self._prepare, sources, t)

    def _prepare(self, sources: dict[str, FunctionLike | None], t: float) -> None:
        positions, phase_space = self._species._physical_grids()
        for name, source in sources.items():
            if source is not None:
                grid = phase_space if name == "function" else positions
                self._functions[name] = Function(source, grid, self._parameters, time=t)
        self._built()

    def _create(self, functions: dict[str, Handle]) -> Handle:
        options = struct("sateen_distribution_options", **functions, **self._options)
        species, device = self._species, self.device
        pointer = device._construct(lib.sateen_distribution_create, species._pointer, options)
        return device._own(pointer, lib.sateen_distribution_destroy, species._handle)

    @collective()
    def __call__(
        self, t: float = 0.0, out: Any = None, *, moments: Field | None = None, **parameters: float
    ) -> Any:
        """Fills `out`, a Field or an array, or else a new Field, and returns it. Collective.

        The first call gives a ResolutionWarning if the velocity grid does not suit a Maxwellian.
        """
        out = self._species._pattern._like(self.device, zeroed=False) if out is None else out
        self._guarded(self._fill, t, out, moments, parameters)
        if not self._has_run:
            self._has_run = True
            for message in self.report().warnings:
                warn(message, ResolutionWarning)
        return out

    def _fill(
        self, t: float, out: Any, moments: Field | None, parameters: dict[str, float]
    ) -> None:
        self._refresh(t, parameters)
        plan, run, device = self._built(), self._run, self.device
        view, run.layout = self._species._phase_array(out, "out", writable=True)
        if moments is not None:
            expect(moments, Field, "moments")
        run.out = view.pointer
        run.moments = NULL if moments is None else moments._on(device, "moments")
        device._call(lib.sateen_distribution_run, plan.pointer, run)
        device.synchronize()
        if isinstance(out, Field):
            out.time = t

    def report(self) -> Report:
        """Examines the latest run."""
        report, plan = ffi.new("sateen_distribution_report *"), self._built()
        self.device._call(lib.sateen_distribution_examine, plan.pointer, report)
        messages = map(text, (report.cut_off_warning, report.coarseness_warning))
        return Report(
            report.passes, report.cut_off, report.coarseness, tuple(filter(None, messages))
        )

    def __repr__(self) -> str:
        return f"<Distribution from {', '.join(self._functions) or 'moments'} of {self._species}>"
