"""`sateen project` under mpiexec, against the serial command."""

import os
import resource
import signal
import subprocess
import time
import unittest
from pathlib import Path

from command import COMMAND, DEVICE, CommandTest, has_lua, main, reported
from species_cases import CASES, check_outputs, write_input
from test_splines import read_npy

ROOT = Path(__file__).resolve().parents[2]
LAUNCH = [str(ROOT / "tests/mpi/launch.sh"), os.environ.get("MPIEXEC", "mpiexec")]
PLANE = ("--lower=0,0", "--upper=1,2", "--order=2")


class LauncherTest(CommandTest):
    def command_line(self, *groups):
        """Each group is a number of ranks and their arguments."""
        line = []
        for ranks, *arguments in groups:
            line += [":", "-n", ranks, COMMAND, "project", *arguments, "--device", DEVICE]
        return [*LAUNCH, *map(str, line[1:])]

    def launch(self, *groups, status=0, **options):
        result = subprocess.run(
            self.command_line(*groups),
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
            **options,
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def assert_fails_once(self, words, *groups, **options):
        (self.folder / "f.gkyl").write_text("earlier")
        result = self.launch(*groups, status=2, **options)
        messages = [line for line in result.stderr.splitlines() if line.startswith("sateen:")]
        self.assertEqual(len(messages), 1, result.stderr)
        self.assertIn(words, messages[0])
        self.assertEqual(self.file_names(), ["f.gkyl"])
        self.assertEqual((self.folder / "f.gkyl").read_text(), "earlier")

    def assert_as_serial(self, ranks, *arguments):
        serial = self.project(*arguments, output="serial.gkyl")
        split = self.launch((ranks, *arguments, "-o", "f.gkyl"))
        expected = (self.folder / "serial.gkyl").read_bytes()
        self.assertTrue((self.folder / "f.gkyl").read_bytes() == expected)
        self.assertEqual(self.file_names(), ["f.gkyl", "serial.gkyl"])
        self.assertEqual(reported(split, "ranks"), [ranks] * (ranks > 1))
        self.assertEqual(reported(split, "range"), reported(serial, "range"))
        integrals = zip(reported(split, "integral"), reported(serial, "integral"), strict=True)
        for got, wanted in integrals:
            self.assertAlmostEqual(got, wanted, delta=1e-13 * abs(wanted))


class OnEveryDevice(LauncherTest):
    def test_three_ranks_write_the_serial_file(self):
        self.assert_as_serial(3, *PLANE, "--cells=13,7", "--formula=exp(x0*x1)", "--formula=x1")

    def test_nan_on_the_last_rank_is_reported_once(self):
        nan = "--formula=x0 > 0.9 && x1 > 1.9 ? sqrt(-x0) : 1"
        self.assert_fails_once("rank 2: ", (3, *PLANE, "--cells=6,10", nan, "-o", "f.gkyl"))


class OnTheCpu(LauncherTest):
    @unittest.skipUnless(has_lua(), "this build has no LuaJIT")
    def test_species_match_gkeyll_and_repeat_on_any_rank_count(self):
        write_input(self.folder, CASES)
        serial = self.project("cases.lua")
        files = {path: path.read_bytes() for path in self.folder.glob("*.gkyl")}
        for ranks in (2, 3, 4):
            for path in files:
                path.unlink()
            split = self.launch((ranks, "cases.lua", "-o", "f.gkyl"))
            check_outputs(self, CASES)
            self.assertEqual([p for p, data in files.items() if p.read_bytes() != data], [])
            self.assertEqual(split.stderr, serial.stderr)
            energies = zip(reported(split, "energy"), reported(serial, "energy"), strict=True)
            for got, wanted in energies:
                self.assertAlmostEqual(got / wanted, 1, places=12)

    def test_other_rank_counts_write_the_serial_file(self):
        for ranks, cells in ((1, "5,3"), (2, "700,500"), (8, "3,2")):
            with self.subTest(ranks=ranks):
                self.assert_as_serial(ranks, *PLANE, f"--cells={cells}", "--formula=exp(x0*x1)")

    def test_an_input_file_gives_the_serial_file(self):
        self.assert_as_serial(4, ROOT / "examples/two_stream.lua")

    def write_function(self, setup, body):
        grid = "lower = {0, 0}, upper = {1, 1}, cells = {6, 4}"
        text = f"{setup}\nreturn {{{grid}, init = function(t, xn) {body} end}}"
        path = self.folder.parent / f"{self.folder.name}.lua"
        path.write_text(text)
        self.addCleanup(path.unlink, missing_ok=True)
        return path

    @unittest.skipUnless(has_lua(), "this build has no LuaJIT")
    def test_a_function_that_would_repeat_or_differ_among_ranks_is_refused(self):
        repeats, differs = "another result at each call", "another function on rank 1"
        rank = "tonumber(os.getenv('OMPI_COMM_WORLD_RANK') or os.getenv('PMI_RANK'))"
        for setup, body, words in (
            ("", "return math.abs(xn[2] - 0.5) < 1e-6 and math.random() or 0", repeats),
            ("s = 1", "s = 16807 * s % 2147483647; return 1 + 1e-6 * s / 2147483647", repeats),
            (f"math.randomseed({rank}); a = math.random()", "return 1e19, a * xn[1]", differs),
        ):
            with self.subTest(body):
                self.assert_fails_once(words, (2, self.write_function(setup, body), "-o", "f.gkyl"))

    @unittest.skipUnless(has_lua(), "this build has no LuaJIT")
    def test_noise_from_the_position_and_a_cache_give_the_serial_file(self):
        noise = "math.randomseed(xn[1] + math.pi * xn[2]); local r = a * math.random()"
        cached = "seen[xn[1]] = seen[xn[1]] or math.exp(xn[1]); return r + seen[xn[1]]"
        path = self.write_function("a, seen = math.random(), {}", f"{noise}; {cached}")
        self.assert_as_serial(2, path)

    def test_splines_agree_though_ranks_own_fewer_cells_than_the_degree(self):
        job = ("--basis=spline", "--lower=0,0", "--upper=1,2", "--cells=5,2", "--formula=x1")
        job += ("--boundary=periodic,clamped", "--formula=exp(x0*x1)")
        self.project(*job, output="serial.npy")
        self.launch((4, *job, "-o", "u.npy"))
        serial, split = (read_npy(self.folder / name) for name in ("serial.npy", "u.npy"))
        self.assertEqual(split[0], (2, 5, 5))
        for got, wanted in zip(split[1], serial[1], strict=True):
            self.assertAlmostEqual(got, wanted, delta=1e-11)

    def test_a_bad_route_is_named(self):
        job = (2, *PLANE, "--cells=4,4", "--formula=x0", "-o", "f.gkyl")
        result = self.launch(job, status=2, env=os.environ | {"SATEEN_GPU_ROUTE": "fast"})
        self.assertIn("SATEEN_GPU_ROUTE is 'fast'", result.stderr)

    def test_a_bad_argument_is_reported_once(self):
        good = (*PLANE, "--cells=4,4", "--formula=x0", "-o", "f.gkyl")
        self.assert_fails_once("sateen: there is no option --fast", (2, *good, "--fast"))
        self.assert_fails_once("rank 2: --formula", (2, *good), (1, *good, "--formula=x0 +"))

    def test_ranks_with_different_grids_are_told_so(self):
        common = (*PLANE, "--formula=x0", "-o", "f.gkyl")
        self.assert_fails_once(
            "rank 1: direction 1: cells is 5, but on rank 0 it is 4",
            (1, *common, "--cells=4,4"),
            (1, *common, "--cells=4,5"),
        )

    def test_a_file_that_cannot_grow_is_reported_once(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20 << 20, 20 << 20))

        large = (2, *PLANE, "--cells=700,600", "--formula=x0", "-o", "f.gkyl")
        self.assert_fails_once("File too large", large, preexec_fn=limit_files)

    def test_stopping_the_launcher_leaves_no_file(self):
        slow = "--formula=" + "+".join(f"sin({k}*x0*x1)" for k in range(1, 40))
        line = self.command_line((2, *PLANE, "--cells=3000,3000", "--points=8", slow, "-o", "f"))
        usual = {**os.environ, "SECONDS_BEFORE_SIGKILL": "1"}
        with subprocess.Popen(line, cwd=self.folder, env=usual) as launcher:
            while launcher.poll() is None and not any(
                path.stat().st_size > 1 << 20 for path in self.folder.glob(".sateen-*.part")
            ):
                time.sleep(0.01)
            launcher.send_signal(signal.SIGTERM)
        self.assertNotEqual(launcher.returncode, 0)
        self.assertEqual(self.file_names(), [])

    def test_info_names_the_library(self):
        self.assertRegex(self.sateen("info").stdout, r"\nMPI +(Open MPI|MPICH)")


if __name__ == "__main__":
    main()
