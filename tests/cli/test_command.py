"""The flag form of `sateen project`, and `sateen info` and `sateen diff`."""

import json
import math
import os
import pty
import re
import resource
import signal
import struct
import subprocess

from command import COMMAND, DEVICE, REFERENCE, CommandTest, commas, main, read_values, reported

LINE = ("--lower=-2", "--upper=2", "--cells=4")
SQUARE = ("--lower=0,0", "--upper=1,1", "--cells=2,3")
# 11.5 MB, which is more than one slab on the CPU.
LARGE = ("--lower=0,0", "--upper=1,2", "--cells=600,300", "--order=2")


def flags_of(case):
    flags = [f"--{key}={commas(case[key])}" for key in ("lower", "upper", "cells")]
    flags += [f"--{key}={case[key]}" for key in ("basis", "order", "time", "cdim") if case[key]]
    flags += ["--order=0"] * (case["order"] == 0)
    flags += [f"--formula={formula}" for formula in case["formulas"]]
    flags += [f"--map={formula}" for formula in case.get("c2p", [])]
    if case["op"] == "eval_on_nodes":
        return [*flags, "--nodal"]
    return [*flags, "--quad", case["quad"], "--points", case["num_quad"]]


class OnEveryDevice(CommandTest):
    def test_summary_gives_the_integral_and_range_of_all_slabs(self):
        result = self.project(
            *LARGE, "--formula", "a*x0*x1^2", "--formula=t", "--set=a=3", "--time=5"
        )
        info = self.sateen("info", "f.gkyl")
        for summary in (result, info):
            for got, expected in zip(reported(summary, "integral"), (4, 10), strict=True):
                self.assertAlmostEqual(got, expected, places=12)
            self.assertIn(" to 11.9501 in cell averages (component 0)", summary.stdout)
        self.assertRegex(result.stdout, f"device +{DEVICE}")
        self.assertEqual(result.stderr, "")
        self.assertAlmostEqual(read_values(self.folder / "f.gkyl")[-8], 10, places=13)

    def test_nan_names_its_cell_and_leaves_the_old_file(self):
        (self.folder / "f.gkyl").write_text("old")
        result = self.project(*LARGE, "--formula", "sqrt(599/600 - x0)", status=2)
        self.assertRegex(result.stderr, r"cell \(599, ")
        self.assertEqual((self.folder / "f.gkyl").read_text(), "old")
        self.project(*LINE, "--formula", "log(x0)", output="new.gkyl", status=2)
        self.assertEqual(self.file_names(), ["f.gkyl"])


class Project(CommandTest):
    def test_gkeylls_results(self):
        cases = json.loads((REFERENCE / "cases.json").read_text())
        for case in cases:
            if case["op"] not in ("project", "eval_on_nodes"):
                continue
            with self.subTest(case["name"]):
                self.project(*flags_of(case))
                self.assert_same_values("f.gkyl", REFERENCE / case["file"])
                self.sateen("diff", "f.gkyl", REFERENCE / case["file"])

    def test_mistakes_are_named_and_write_nothing(self):
        mistakes = {
            "--lower is missing": "--upper=1 --cells=1 --formula=1",
            "--formula is missing": "--lower=0 --upper=1 --cells=1",
            "have 2, 1 and 1 numbers": "--lower=0,0 --upper=1 --cells=1 --formula=1",
            "'x', which no formula uses": "--lower=0 --upper=1 --cells=1 --set=x=1 --formula=x0",
            "'1x' is not a finite number": "--lower=0 --upper=1x --cells=1 --formula=1",
            "'' is not a finite number": "--lower=0, --upper=1 --cells=1 --formula=1",
            "2.5 is not a whole number": "--lower=0 --upper=1 --cells=2.5 --formula=1",
            "at most 6 numbers": "--lower=0 --upper=1 --cells=1,1,1,1,1,1,1 --formula=1",
            "0 cells": "--lower=0 --upper=1 --cells=0 --formula=1",
            "bound": "--lower=1 --upper=0 --cells=1 --formula=1",
            "overflow": "--lower=0,0 --upper=1,1 --cells=4e9,4e9 --formula=1",
            "do not fit": "--lower=0,0 --upper=1,1 --cells=1e8,1e8 --formula=1",
        }
        on_square = {
            "cdim": "--basis=hybrid",
            "serendipity": "--basis=serendipty",
            "--order is given twice": "--order=1 --order=2",
            "--points has 3 numbers": "--points=2,2,2",
            "one --map for each": "--map=x0",
            "neither --quad nor --points": "--nodal --points=3",
            "choose gauss or lobatto": "--quad=simpson",
            "--threads is 0": "--threads=0",
            "NAME=VALUE": "--set=a",
            "no option --celss": "--celss=3",
            "is taken as one": "x0",
            "column 3.*'exp'": "--formula=1+exq(x0)",
        }
        mistakes |= {k: f"{' '.join(SQUARE)} --formula=1 {v}" for k, v in on_square.items()}
        for words, arguments in mistakes.items():
            with self.subTest(words):
                self.assertRegex(self.project(*arguments.split(), status=2).stderr, words)
                self.assertEqual(self.file_names(), [])

    def test_idle_threads_soon_sleep_unless_the_user_says_otherwise(self):
        def last_spin_count(**settings):
            inherited = {k: v for k, v in os.environ.items() if "OMP_" not in k}
            environment = inherited | settings | {"OMP_DISPLAY_ENV": "verbose"}
            shown = self.project(*SQUARE, "--formula=1", env=environment).stderr
            if "GOMP_SPINCOUNT" not in shown:
                self.skipTest("this is not GCC's OpenMP")
            return re.findall(r"GOMP_SPINCOUNT = '(\d+)'", shown)[-1]

        self.assertEqual(last_spin_count(), "1000")
        self.assertEqual(last_spin_count(GOMP_SPINCOUNT="7"), "7")

    def test_valgrind_or_a_loader_that_is_run_by_name_keeps_the_command(self):
        def starts(*host, **settings):
            inherited = {k: v for k, v in os.environ.items() if "OMP_" not in k}
            environment = inherited | settings | {"LD_SHOW_AUXV": "1"}
            arguments = [*host, COMMAND, "project", "--help"]
            return subprocess.check_output(arguments, env=environment).count(b"AT_EXECFN")

        with open(COMMAND, "rb") as program:
            loader = re.search(rb"/[\w/-]*/ld-linux[\w.-]*", program.read(4096))[0]
        self.assertEqual(starts(), 2)
        self.assertEqual(starts(loader), 1)
        self.assertEqual(starts(LD_PRELOAD=str(self.folder / "vgpreload_core.so")), 1)

    def test_a_full_disk_leaves_the_old_file(self):
        (self.folder / "f.gkyl").write_text("old")
        result = self.project(
            *LARGE,
            "--formula=1",
            status=2,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
        )
        self.assertIn("cannot write 'f.gkyl'", result.stderr)
        self.assertEqual((self.folder / "f.gkyl").read_text(), "old")

    def test_a_terminal_shows_progress_and_an_interrupt_leaves_the_old_file(self):
        (self.folder / "f.gkyl").write_text("old")
        terminal, device = pty.openpty()
        slow = ["--lower=0,0", "--upper=1,1", "--cells=4000,4000", "--order=2", "--points=8"]
        with subprocess.Popen(
            [COMMAND, "project", *slow, "--formula=sin(x0*x1)", "--device=cpu", "-o", "f.gkyl"],
            cwd=self.folder,
            stderr=device,
        ) as process:
            os.close(device)
            shown = os.read(terminal, 100).decode()
            process.terminate()
        os.close(terminal)
        self.assertRegex(shown, r"\[#*\.+\] +\d+%")
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual((self.folder / "f.gkyl").read_text(), "old")
        self.assertEqual(self.file_names(), ["f.gkyl"])

    def test_a_pipe_gets_the_file_alone(self):
        arguments = ["project", *LINE, "--formula=x0", "-o"]
        self.sateen(*arguments, "f.gkyl")
        piped = subprocess.check_output(
            [COMMAND, *arguments, "/dev/stdout"], stderr=subprocess.PIPE
        )
        self.assertEqual(piped, (self.folder / "f.gkyl").read_bytes())

    def test_help(self):
        for command in ([], ["project"], ["info"], ["diff"]):
            self.assertIn("Usage: sateen", self.sateen(*command, "--help").stdout)
        self.assertIn("no command 'porject'", self.sateen("porject", status=2).stderr)


class InfoAndDiff(CommandTest):
    def test_info_describes_the_machine(self):
        self.assertRegex(self.sateen("info").stdout, r"(?s)version.*instruction set.*GPU.*MPI")

    def test_info_describes_gkeylls_file(self):
        result = self.sateen("info", REFERENCE / "ser_1d_p1.gkyl")
        self.assertIn("2 cells on [-2, 2]", result.stdout)
        self.assertIn("serendipity, order 1, 2 modes", result.stdout)
        self.assertAlmostEqual(reported(result, "integral")[0], 16 / 3, places=13)

    def test_a_truncated_file_is_trouble(self):
        whole = REFERENCE / "ser_1d_p1.gkyl"
        (self.folder / "cut.gkyl").write_bytes(whole.read_bytes()[:-1])
        for arguments in (["info"], ["diff", whole]):
            self.assertIn("truncated", self.sateen(*arguments, "cut.gkyl", status=2).stderr)

    def test_diff_scales_each_component_by_itself(self):
        self.project(*SQUARE, "--formula=1e19", "--formula=1e-17", output="a.gkyl")
        self.project(*SQUARE, "--formula=1e19", "--formula=x0>0.5&&x1>2/3 ? 1.001e-17 : 1e-17")
        result = self.sateen("diff", "a.gkyl", "f.gkyl", status=1)
        self.assertIn("cell (1, 2), component 1, mode 0", result.stdout)
        self.sateen("diff", "a.gkyl", "f.gkyl", "--tolerance=2e-3")

    def test_diff_compares_shapes(self):
        self.project(*SQUARE, "--formula=1", output="a.gkyl")
        self.project(*SQUARE, "--formula=1", "--basis=tensor")
        self.sateen("diff", "a.gkyl", "f.gkyl")
        for words, flags in {
            "grids": [*LINE, "--formula=1"],
            "bases": [*SQUARE, "--formula=1", "--order=2"],
            "values in a cell": [*SQUARE, "--formula=1", "--formula=1"],
        }.items():
            self.project(*flags)
            self.assertIn(words, self.sateen("diff", "a.gkyl", "f.gkyl", status=1).stdout)

    def test_nan_never_agrees(self):
        whole = (REFERENCE / "ser_1d_p1.gkyl").read_bytes()
        (self.folder / "nan.gkyl").write_bytes(whole[:-8] + struct.pack("d", math.nan))
        self.assertIn("not finite", self.sateen("diff", "nan.gkyl", "nan.gkyl", status=1).stdout)
        self.assertEqual(reported(self.sateen("info", "nan.gkyl"), "not finite"), [1])


if __name__ == "__main__":
    main()
