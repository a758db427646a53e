"""Weighted mass operators, and the de Rham sequence."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._library import CData, Handle, Ints, enum, expect, lib, struct, text
from .arrays import View, input_view
from .comm import collective, collectively
from .function import BorrowedFunction, Function, FunctionLike, Parameters, explaining_nan
from .operators import Operator, attach, make
from .plan import quadrature_points
from .splines import SplineSpace, spline_spaces
from .stencil import StencilMatrix
from .vectors import as_spaces

SplineSpaces = SplineSpace | Sequence[SplineSpace]


class Mass(Operator):
    """The integrals of `weight` times the functions of `codomain` times those of `domain`.

    `weight` has one component for all diagonal blocks or one for each block, row by row. `values`
    gives it instead as an array over the quadrature points, or a list of those and None. `form` is
    "auto" (the cheapest that is right to rounding), "stored" or "matrix-free". `matrices` lists
    StencilMatrix objects to assemble into. `updatable` allows update(). Collective.
    """

    _weight: Function | None = None
    _is_updating = False

    @collective("domain")
    def __init__(
        self,
        domain: SplineSpaces,
        codomain: SplineSpaces | None = None,
        *,
        weight: FunctionLike | None = None,
        values: Any = None,
        points: Ints | None = None,
        form: str = "auto",
        matrices: Sequence[StencilMatrix | None] | None = None,
        updatable: bool = False,
        parameters: Mapping[str, float] | None = None,
        t: float = 0.0,
    ) -> None:
        columns = spline_spaces(domain, "domain")
        rows = columns if codomain is None else spline_spaces(codomain, "codomain")
        if len({space.grid.ndim for space in columns + rows}) > 1:
            raise ValueError("the spaces differ in their numbers of directions")
        self._describe(columns, rows)
        self._parameters, self._first_time = Parameters(parameters), t
        grid = columns[0].grid
        if weight is not None:
            self._weight = Function(weight, grid, self._parameters, time=t)
        self._parameters.bind([self._weight])
        self._callbacks = (self._weight,)
        highest = [max(space.degree[j] for space in columns + rows) + 1 for j in range(grid.ndim)]
        counts = quadrature_points(points, grid.ndim) or highest
        self._points = tuple(n * len(cells) for n, cells in zip(counts, rows[0].owned, strict=True))
        stencils = self._per_block(matrices, "matrices")
        for matrix in filter(None, stencils):
            expect(matrix, StencilMatrix, "a matrix")
        inputs, _views = self._inputs(t, values)
        options = struct(
            "sateen_mass_options",
            domains=[space._pointer for space in columns],
            codomains=[space._pointer for space in rows],
            columns=len(columns),
            rows=len(rows),
            weight=self._weight and self._weight.handle,
            inputs=inputs,
            points=counts,
            form="stored" if stencils and form == "auto" else form,
            updatable=bool(updatable),
            matrices=[matrix and matrix._output() for matrix in stencils] or None,
        )
        with explaining_nan([self._weight]):
            pointer = self.device._construct(lib.sateen_mass_create, self.device._context, options)
        self._adopt(pointer, *(matrix._handle for matrix in filter(None, stencils)))

    def _describe(self, columns: Sequence[SplineSpace], rows: Sequence[SplineSpace]) -> None:
        super().__init__(as_spaces(columns, "domain"), as_spaces(rows, "codomain"))

    def _adopt(self, pointer: CData, *needs: Handle) -> None:
        owners = [space._owner for space in self._domain + self._codomain]
        self._handle = self.device._own(pointer, lib.sateen_mass_destroy, *owners, *needs)
        attach(self, lib.sateen_mass_operator, pointer, needs=[self._handle])

    def _per_block(self, given: Any, name: str) -> list[Any]:
        listed = (
            [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
        )
        count = len(self._domain) * len(self._codomain)
        if given is not None and len(listed) != count:
            raise ValueError(f"{name} needs an entry for each of {count} blocks, row by row")
        return listed

    def _inputs(self, t: float, values: Any) -> tuple[CData, list[View | None]]:
        views = [
            None
            if v is None
            else input_view(v, self.device, "values").require("values", self._points)
            for v in self._per_block(values, "values")
        ]
        pointers = [view and view.pointer for view in views] or None
        inputs = struct("sateen_mass_inputs", time=t, values=pointers, **self._parameters.fields())
        return inputs, views

    @collective()
    def update(self, t: float | None = None, *, values: Any = None, **parameters: float) -> None:
        """Reassembles in place, so that all operators made from this one follow. Collective.

        A time or a parameter that is not given takes its first value.
        """
        if not hasattr(self, "_parameters"):
            raise ValueError("this mass operator was not made with updatable=True")
        with self.device._lock, explaining_nan([self._weight]):
            if self._is_updating:
                raise RuntimeError("a mass operator cannot be updated from within its own weight")
            self._is_updating = True
            try:
                inputs, _views = self._new_inputs(t, values, parameters)
                self.device._call(lib.sateen_mass_update, self._handle.pointer, inputs)
            finally:
                self._is_updating = False
            collectively(self.comm, self.device.synchronize)

    def _new_inputs(self, t: float | None, values: Any, parameters: Mapping[str, float]) -> Any:
        self._parameters.update(parameters)
        t = self._first_time if t is None else t
        if self._weight and self._weight.is_outdated(t):
            raise ValueError(
                "a value that the weight captured has changed: make it one of the `parameters`"
            )
        return self._inputs(t, values)

    def block_form(self, row: int = 0, column: int = 0) -> str:
        """How a block is held: "kronecker", "plane-line", "stored", "matrix-free" or "zero"."""
        rows, columns = len(self._codomain), len(self._domain)
        if not (0 <= row < rows and 0 <= column < columns):
            raise IndexError(f"there is no block ({row}, {column}) among {rows} x {columns}")
        form = lib.sateen_mass_block_form(self._handle.pointer, row, column)
        return text(lib.sateen_mass_form_name(form))

    def preconditioner(self) -> Operator:
        """One Kronecker solve for each diagonal block, exact where that separates. Collective."""
        spaces = self._codomain, self._domain
        return make(*spaces, lib.sateen_mass_preconditioner, self._handle.pointer)


class DeRham:
    """The sequence H1 -> Hcurl -> Hdiv -> L2 that begins with a 3D space of B splines.

    `mapping` takes the grid's coordinates to three Cartesian ones. If it cannot be traced, give its
    `jacobian` instead, with nine components, row by row. A `kind` is "H1", "Hcurl", "Hdiv", "L2" or
    "H1vec". Collective.
    """

    @collective("space")
    def __init__(
        self,
        space: SplineSpace,
        mapping: FunctionLike | None = None,
        *,
        jacobian: FunctionLike | None = None,
    ) -> None:
        expect(space, SplineSpace, "space")
        self._space, self.device, self.comm = space, space.device, space.comm
        self._functions = {
            name: Function(source, space.grid, Parameters(None))
            for name, source in (("mapping", mapping), ("jacobian", jacobian))
            if source is not None
        }
        handles = {name: function.handle for name, function in self._functions.items()}
        options = struct("sateen_derham_options", space=space._pointer, **handles)
        with explaining_nan(self._functions.values()):
            self._pointer = self.device._construct(lib.sateen_derham_create, options)
        self._handle = self.device._own(self._pointer, lib.sateen_derham_destroy, space._owner)

    def _components(self, kind: int) -> tuple[SplineSpace, ...]:
        pointers = lib.sateen_derham_spaces(self._pointer, kind)
        count = lib.sateen_derham_components(kind)
        return tuple(self._space._sibling(pointer, self._handle) for pointer in pointers[0:count])

    def spaces(self, kind: str) -> Any:
        """The SplineSpace of H1 or L2, or else a tuple of the three components' spaces."""
        spaces = self._components(_kind(kind))
        return spaces if len(spaces) > 1 else spaces[0]

    def _between(self, constructor: CData, domain: int, codomain: int) -> Operator:
        spaces = [as_spaces(self._components(kind), "kind") for kind in (domain, codomain)]
        return make(spaces[0], spaces[1], constructor, self._pointer, domain)

    @functools.cached_property
    def grad(self) -> Operator:
        """The gradient, from H1 to Hcurl."""
        return self._between(lib.sateen_derham_derivative, lib.SATEEN_H1, lib.SATEEN_HCURL)

    @functools.cached_property
    def curl(self) -> Operator:
        """The curl, from Hcurl to Hdiv."""
        return self._between(lib.sateen_derham_derivative, lib.SATEEN_HCURL, lib.SATEEN_HDIV)

    @functools.cached_property
    def div(self) -> Operator:
        """The divergence, from Hdiv to L2."""
        return self._between(lib.sateen_derham_derivative, lib.SATEEN_HDIV, lib.SATEEN_L2)

    def weight(self, kind: str) -> Callable[[float, Any], Any]:
        """The weight of mass(), as f(t, x). With it, project() uses the norm of that space."""
        pointer = lib.sateen_derham_weight(self._pointer, _kind(kind))
        return BorrowedFunction(pointer, self._handle, self._functions)

    def mask(self, kind: str) -> Operator:
        """Zeroes the coefficients on Dirichlet faces."""
        return self._between(lib.sateen_derham_mask, _kind(kind), _kind(kind))

    @collective()
    def mass(self, kind: str, form: str = "auto") -> Mass:
        """M0, M1, M2, M3 or Mv, with the mapping's metric as the weight."""
        arguments = self._pointer, _kind(kind), enum("sateen_mass_form", form, "form")
        spaces = self._components(_kind(kind))
        result = Mass.__new__(Mass)
        result._describe(spaces, spaces)
        result._callbacks = tuple(self._functions.values())
        result._adopt(self.device._construct(lib.sateen_derham_mass, *arguments))
        return result

    def __repr__(self) -> str:
        return f"<DeRham from {self._space}>"


def _kind(name: str) -> int:
    return enum("sateen_derham_kind", name, "kind")
