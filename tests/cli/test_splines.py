"""`sateen project` onto splines. Coefficients are read without the library."""

import array
import ast
import itertools
import math

from command import CommandTest, has_lua, main

SPLINE = ("--basis", "spline")
LINE = (*SPLINE, "--lower=0", "--upper=1", "--cells=4")


def read_npy(path):
    raw = path.read_bytes()
    start = 10 + int.from_bytes(raw[8:10], "little")
    header = ast.literal_eval(raw[10:start].decode("ascii"))
    assert raw[:8] == b"\x93NUMPY\1\0" and start % 64 == 0 and raw[start - 1] == ord("\n")
    assert header.pop("descr") == "<f8" and header.pop("fortran_order") is False
    return header["shape"], array.array("d", raw[start:])


def greville(breakpoints, degree, multiplicity=1):
    """The coefficients of x in a clamped direction."""
    inner = [b for b in breakpoints[1:-1] for _ in range(multiplicity)]
    knots = [breakpoints[0]] * degree + inner + [breakpoints[-1]] * degree
    return [sum(knots[i : i + degree]) / degree for i in range(len(knots) - degree + 1)]


class SplineTest(CommandTest):
    def project(self, *arguments, output="u.npy", **options):
        return super().project(*arguments, output=output, **options)

    def assert_array(self, shape, expected, name="u.npy"):
        got_shape, got = read_npy(self.folder / name)
        self.assertEqual(got_shape, shape)
        for value, wanted in zip(got, expected, strict=True):
            self.assertAlmostEqual(value, wanted, delta=1e-12 * max(1, *expected))

    def assert_refused(self, words, *arguments, output="u.npy"):
        (self.folder / output).write_text("earlier")
        self.assertIn(words, self.project(*arguments, output=output, status=2).stderr)
        self.assertEqual((self.folder / output).read_text(), "earlier")

    def write_input(self, keys):
        if not has_lua():
            self.skipTest("this build has no LuaJIT")
        (self.folder / "in.lua").write_text(f'return {{\n  basis = "spline",\n  {keys}\n}}\n')
        return "in.lua"


class OnEveryDevice(SplineTest):
    def test_components_come_first(self):
        result = self.project(
            *(*SPLINE, "--breakpoints=0,0.1,0.5,2", "--breakpoints=-1,0,1", "--degree=3,2"),
            *("--multiplicity=1,2", "--formula=a*x0*x1", "--formula=t", "--set=a=2", "--time=5"),
            "--nodal",
        )
        points = itertools.product(greville([0, 0.1, 0.5, 2], 3), greville([-1, 0, 1], 2, 2))
        self.assert_array((2, 6, 5), [2 * x * y for x, y in points] + [5] * 30)
        self.assertIn("x1: B-splines of degree 2, multiplicity 2, clamped", result.stdout)


class Flags(SplineTest):
    def test_periodic_interpolation(self):
        self.project(*LINE, "--degree=1", "--boundary=periodic", "--nodal", "--formula=cos(x0)")
        self.assert_array((4,), [math.cos(i / 4) for i in range(4)])

    def test_m_splines_of_degree_zero_hold_integrals(self):
        self.project(*LINE, "--degree=0", "--normalisation=M", "--map=2*x0", "--formula=x0")
        self.assert_array((4,), [(2 * i + 1) / 16 for i in range(4)])

    def test_a_weight_moves_the_mean(self):
        self.project(*LINE, "--degree=0", "--points=2", "--weight=x0", "--formula=x0")
        self.assert_array((4,), [((i + 1) ** 3 - i**3) / (6 * (2 * i + 1)) for i in range(4)])

    def test_dirichlet_ends_are_zero(self):
        self.project(*LINE, "--degree=1", "--boundary=dirichlet", "--nodal", "--formula=1")
        self.assert_array((5,), [0, 1, 1, 1, 0])

    def test_refusals(self):
        for words, *arguments in [
            ("breakpoint 1 is 2 and breakpoint 2 is 1", *SPLINE, "--breakpoints=0,2,1"),
            ("at least two numbers", *SPLINE, "--breakpoints=0"),
            ("--lower cannot be used with --breakpoints", *LINE, "--breakpoints=0,1"),
            ("direction 0: the multiplicity is 5", *LINE, "--multiplicity=5"),
            ("--multiplicity is 0: it must be 1 to 16", *LINE, "--multiplicity=0"),
            ("--degree is -1: it must be 0 to 15", *LINE, "--degree=-1"),
            ("--degree has 2 values", *LINE, "--degree=1,2"),
            ("choose clamped, periodic or dirichlet", *LINE, "--boundary=open"),
            ("splines take --degree", *LINE, "--order=2"),
            ("--degree needs --basis spline", *LINE[2:], "--degree=2"),
            ("not at Lobatto points", *LINE, "--quad=lobatto"),
            ("needs at least 4 points", *LINE, "--points=3"),
            ("NaN or infinite at x0", *LINE, "--map=x0 - 0.5"),
            ("the weight must be positive", *LINE, "--weight=x0 - 0.4"),
        ]:
            with self.subTest(words):
                self.assert_refused(words, *arguments, "--formula=sqrt(x0)")
        self.assert_refused("cannot hold splines", *LINE, "--formula=1", output="u.gkyl")
        modal = "--lower=0", "--upper=1", "--cells=4", "--formula=1"
        self.assert_refused("holds only splines", *modal, output="u.npy")


class InputFiles(SplineTest):
    def test_a_series_on_breakpoints(self):
        self.project(
            self.write_input("""breakpoints = { { 0, 1, 3 }, { 0, 1, 2, 3 } }, degree = 2,
                periodicDirs = { 2 }, times = { 1, 4 }, normalisation = { "B", "M" },
                weight = function(t, xn) return t + xn[1] * xn[2] end,
                init = function(t, xn) return t * xn[1] end""")
        )
        for name, time in ("u_0.npy", 1), ("u_1.npy", 4):
            expected = [time * x for x in greville([0, 1, 3], 2) for _ in range(3)]
            self.assert_array((4, 3), expected, name)

    def test_refusals_name_the_line(self):
        grid = "lower = { 0 }, upper = { 1 }, cells = { 4 }, "
        for words, keys in [
            ("breakpoints[1][2] is 2 and the next is 1", "breakpoints = { { 0, 2, 1 } }"),
            ("breakpoints must be a list of finite numbers", "breakpoints = { 0, 1 }"),
            ("not both", grid + "breakpoints = { { 0, 1 } }"),
            ("splines take no polyOrder", grid + "polyOrder = 2"),
            ("degree has 2 values", grid + "degree = { 2, 2 }"),
            ("did you mean 'periodic'", grid + "boundary = 'periodc'"),
            ("the directions are 1 to 1", grid + "periodicDirs = { 0 }"),
            ("'degree' needs basis", grid + "basis = 'tensor', degree = 2"),
        ]:
            with self.subTest(words):
                name = self.write_input(keys + ", init = 1")
                self.assert_refused(words, name)
                self.assert_refused("in.lua:3: ", name)
        name = self.write_input(grid + "multiplicity = 0, init = 1")
        self.assert_refused("multiplicity must be at least 1", name)


if __name__ == "__main__":
    main()
