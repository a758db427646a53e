"""Krylov solvers."""

import dataclasses
from collections.abc import Callable
from typing import Any

from ._library import CData, callback, expect, ffi, lib, raise_escaped, struct, text
from .comm import collective, collectively
from .errors import ConvergenceWarning, warn
from .operators import Operator
from .vectors import as_blocks, c_blocks, zeros

# Python sees Ctrl-C only in the monitor. On a GPU each call of that is a wait.
_UNKNOWNS_BETWEEN_CHECKS = 1 << 24
_MOST_ITERATIONS_BETWEEN_CHECKS = 500


@dataclasses.dataclass(frozen=True)
class SolveInfo:
    """How a solve ended. `residual` is |b - A x|, recomputed from x, and `rhs_norm` is |b|."""

    converged: bool
    iterations: int
    residual: float
    rhs_norm: float
    reason: str


def _go_on(user: CData, iteration: int, residual: float) -> int:
    return 0


_SIGNAL_CHECK = callback("sateen_monitor *", _go_on, failure=1)


class Solver:
    """Holds all that repeated solves with `operator` need.

    `method` is "cg", "bicgstab" or "gmres", which restarts after `restart` iterations (30).
    `preconditioner` applies an approximate inverse.
    """

    @collective("operator")
    def __init__(
        self,
        operator: Operator,
        method: str = "cg",
        *,
        preconditioner: Operator | None = None,
        restart: int | None = None,
    ) -> None:
        expect(operator, Operator, "the operator")
        operands = [operator]
        if preconditioner is not None:
            expect(preconditioner, Operator, "preconditioner")
            operands.append(preconditioner)
        options = struct(
            "sateen_solver_options",
            method=method,
            preconditioner=preconditioner and preconditioner._operator,
            restart=restart,
        )
        self.method, self.device, self._spaces = method, operator.device, operator._domain
        self.comm = operator.comm
        handles = [a._operator for a in operands]
        pointer = self.device._construct(lib.sateen_solver_create, handles[0].pointer, options)
        self._handle = self.device._own(pointer, lib.sateen_solver_destroy, *handles)
        self._callbacks = [a._callbacks for a in operands]
        interval = _UNKNOWNS_BETWEEN_CHECKS // operator.shape[0]
        fewest = 10 if self.device.is_gpu else 1
        self._interval = min(max(interval, fewest), _MOST_ITERATIONS_BETWEEN_CHECKS)
        self._options = struct("sateen_solve_options")
        self._is_running = False

    @collective()
    def solve(
        self,
        b: Any,
        x0: Any = None,
        *,
        out: Any = None,
        rtol: float = 1e-10,
        atol: float = 0.0,
        maxiter: int = 10000,
        monitor: Callable[[int, float], object] | None = None,
    ) -> tuple[Any, SolveInfo]:
        """Solves until |b - A x| <= max(rtol |b|, atol), from `x0` or zero. Collective.

        Returns x and a SolveInfo. x is `out`, which may be `x0`, or a new vector.
        `monitor(iteration, residual)` ends the solve by returning True. Any other failure to
        converge gives a ConvergenceWarning.
        """
        if not (rtol > 0 or atol > 0) or maxiter < 1:
            raise ValueError("rtol or atol must be positive, and maxiter at least 1")
        x: Any = zeros(self._spaces) if out is None else as_blocks(out, "out")
        b = as_blocks(b, "b")
        if x0 is not None and x0 is not out:
            if any(part is other for part in b.blocks for other in x.blocks):
                b = b.copy()
            as_blocks(x0, "x0").copy(x)
        info = self._run(b, x, rtol, atol, maxiter, x0 is not None, monitor)
        reason = text(lib.sateen_solve_reason_name(info.reason))
        converged = info.reason == lib.SATEEN_SOLVE_CONVERGED
        if not converged and info.reason != lib.SATEEN_SOLVE_STOPPED:
            warn(text(lib.sateen_last_error()), ConvergenceWarning)
        result = SolveInfo(converged, info.iterations, info.residual, info.rhs_norm, reason)
        return x if out is None else out, result

    def _run(
        self,
        b: Any,
        x: Any,
        rtol: float,
        atol: float,
        maxiter: int,
        use_guess: bool,
        monitor: Callable[[int, float], object] | None = None,
    ) -> CData:
        watcher = _SIGNAL_CHECK
        if monitor is not None:
            watcher = callback("sateen_monitor *", lambda _, i, r: bool(monitor(i, r)), failure=1)
        info = ffi.new("sateen_solve_info *")
        with self.device._lock:
            if self._is_running:
                raise RuntimeError("a solver cannot be called from within its own solve")
            options = self._options
            blocks = c_blocks(b, "b", is_output=False), c_blocks(x, "out", is_output=True)
            options.rtol, options.atol, options.max_iterations = rtol, atol, maxiter
            options.use_guess, options.monitor = use_guess, watcher
            options.monitor_interval = self._interval if monitor is None else 1
            self._is_running = True
            try:
                self.device._call(_solve, self._handle.pointer, *blocks, options, info)
            finally:
                self._is_running = False
        if monitor is None:
            raise_escaped()
        else:
            collectively(self.comm, raise_escaped)
        return info

    def __repr__(self) -> str:
        return f"<Solver: {self.method} on {self.device.name}>"


def _solve(*arguments: Any) -> int:
    status = lib.sateen_solve(*arguments)
    return lib.SATEEN_OK if status == lib.SATEEN_NOT_CONVERGED else status


@collective("operator")
def solve(
    operator: Operator,
    b: Any,
    method: str = "cg",
    *,
    preconditioner: Operator | None = None,
    restart: int | None = None,
    **options: Any,
) -> tuple[Any, SolveInfo]:
    """Solves A x = b, and returns x and a SolveInfo. See Solver and Solver.solve() for the options.

    The operator keeps the latest solver, so a repeated call sets nothing up.
    """
    expect(operator, Operator, "the operator")
    if preconditioner is not None:
        expect(preconditioner, Operator, "preconditioner")
    key = (method, preconditioner and preconditioner._operator, restart)
    solver = operator._solvers.get(key)
    if solver is None:
        solver = Solver(operator, method, preconditioner=preconditioner, restart=restart)
        operator._solvers = {key: solver}
    return solver.solve(b, **options)
