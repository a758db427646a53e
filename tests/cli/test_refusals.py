"""Rarer mistakes, files that hold no field, and machines that lack something."""

import os
import struct
import subprocess
import unittest
from pathlib import Path

from command import COMMAND, DEVICE, REFERENCE, CommandTest, has_lua, main, reported

LINE = "--lower=0 --upper=1 --cells=2"
JOB = f"project {LINE} --formula=1"
WORTH_A_GPU = "project --lower=0,0 --upper=1,1 --cells=3000,3000 --formula=1 --threads=1"
PLAIN_FILE = REFERENCE / "gk_func_2x2v_maps-jacobvel.gkyl"
SPECIES = """species = 'gyrokinetic', cdim = 1, mass = 1, bmagFunc = 1, densityInit = 1,
    temperatureInit = 1, lower = {0, -6}, upper = {1, 6}, cells = {2, 12}"""
WITHOUT_GPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
IS_EMULATED = os.environ.get("SATEEN_TEST_BACKEND") == "emulated"
SERIES, INDEX = 2, 5


def preamble(file_type):
    return b"gkyl0" + struct.pack("<3q", 1, file_type, 0)


class RefusalTest(CommandTest):
    def assert_refused(self, words, *arguments, **options):
        before = self.file_names()
        self.assertIn(words, self.sateen(*arguments, status=2, **options).stderr)
        self.assertEqual(self.file_names(), before)


class Arguments(RefusalTest):
    def test_mistakes_are_named_and_write_nothing(self):
        many = " ".join(f"--set=p{i}=1" for i in range(401))
        solid = "--lower=0,0,0,0 --upper=1,1,1,1 --cells=1,1,1,1"
        mistakes = {
            "Usage: sateen": "",
            "-o is missing": JOB,
            "--order needs a value": f"{JOB} --order",
            "no option -z": f"{JOB} -z",
            "--time takes one number": f"{JOB} --time=1,2",
            "1e+20 is too large": "project --cells=1e20",
            "--points has 99": f"{JOB} --points=99",
            "--map may be given at most 6": JOB + " --map=x0" * 7,
            "--set may be given at most 400": f"{JOB} {many}",
            "gives 'a' twice": f"{JOB} --set=a=1 --set=a=2",
            "only one input file": "project a.lua b.lua",
            "--moments needs an input file": f"{JOB} --moments=M0 -o f.gkyl",
            "splines have 1 to 3": f"project {solid} --basis=spline --formula=1 -o u.npy",
            "splines take at most 16": f"{JOB}{' --formula=1' * 16} --basis=spline -o u.npy",
            "diff takes two files": "diff a.gkyl",
            "--tolerance is negative": "diff a.gkyl b.gkyl --tolerance=-1",
            "'x' is not a finite number": "diff a.gkyl b.gkyl --tolerance=x",
        }
        for words, arguments in mistakes.items():
            with self.subTest(words):
                self.assert_refused(words, *arguments.split())

    def test_a_full_standard_output_is_trouble(self):
        self.assertRegex(self.sateen("--version").stdout, r"^sateen \d+\.\d+\.\d+\n$")
        with open("/dev/full", "w") as full:
            result = subprocess.run(
                [COMMAND, "--version"], stdout=full, stderr=subprocess.PIPE, check=False
            )
        self.assertEqual(result.returncode, 2)
        self.assertIn(b"cannot write to standard output", result.stderr)


@unittest.skipUnless(has_lua(), "this build has no LuaJIT")
class InputFiles(RefusalTest):
    def assert_input_refused(self, words, text, flags="-o f.gkyl"):
        (self.folder / "in.lua").write_text(text)
        with self.subTest(words):
            self.assert_refused(words, "project", "in.lua", *flags.split())
            self.assertEqual((self.folder / "in.lua").read_text(), text)

    def test_bad_keys(self):
        grid = "lower = {0}, upper = {1}, cells = {2}"
        plain = f"{grid}, basis = 'tensor', polyOrder = 1"
        splines = "basis = 'spline', init = 1"
        mistakes = {
            "cells has 7 numbers": f"{plain}, init = 1, cells = {{1, 1, 1, 1, 1, 1, 1}}",
            "time or times, not both": f"{plain}, init = 1, time = 0, times = {{0}}",
            "a table of named fields": f"{plain}, fields = 1",
            "sateen.host needs a function": "sateen.host(1)",
            "is the number of results": "sateen.host(math.sin, 0)",
            "needs a table of options": "sateen.table(1)",
            "takes 1 number": f"""{plain}, init = function(t, xn)
                return sateen.table {{x = {{0, 1}}, values = {{0, 1}}}}(xn[1], t) end""",
            "polyOrder 1 or 2": f"{SPECIES}, polyOrder = 0",
            "in.lua: ": f"{SPECIES}, polyOrder = 3",
            "mass must be positive": f"{SPECIES}, mass = 0",
            "must be a list of names": f"{SPECIES}, diagnostics = {{1}}",
            "takes only maps": f"{SPECIES}, positionMap = {{map = 1}}",
            "three functions": f"{SPECIES}, positionMap = {{maps = {{}}}}",
            "without keys or gaps": f"{grid}, {splines}, boundary = {{x = 'clamped'}}",
            "at least two numbers": f"{splines}, breakpoints = {{{{0}}}}",
            "or periodicDirs, not": f"{grid}, {splines}, boundary = 'clamped', periodicDirs = 1",
            "splines have 1 to 3": f"{splines}, breakpoints = {{{'{0, 1}, ' * 4}}}",
        }
        for words, keys in mistakes.items():
            self.assert_input_refused(words, f"return {{{keys}}}")

    def test_bad_flags(self):
        text = f"flag = true return {{{SPECIES}}}"
        self.assert_input_refused("is the input file", text, "-o in.lua")
        self.assert_input_refused("must be a file", text, f"-o {os.devnull} --moments=M0")
        self.assert_input_refused("give 1 or 0", text, "-o f.gkyl --set=flag=2")

    def test_a_function_on_the_host_keeps_its_count_of_results(self):
        (self.folder / "in.lua").write_text("""return {
            lower = {0}, upper = {1}, cells = {2}, basis = 'tensor', polyOrder = 1, times = {0, 5},
            init = function(t, xn) if t > 4 then return 1, 2 end return #tostring(xn[1]) end}""")
        self.assertIn("returns more than 1 value", self.project("in.lua", status=2).stderr)

    def test_a_file_past_the_limit(self):
        with (self.folder / "in.lua").open("wb") as file:
            file.truncate(2**26 + 1)
        self.assert_refused("is larger than", "project", "in.lua", "-o", "f.gkyl")


class OtherFiles(RefusalTest):
    def write_series(self, name, times, values):
        numbers = struct.pack(f"<3q{2 * len(times)}d", 2, 8, len(times), *times, *values)
        (self.folder / name).write_bytes(preamble(SERIES) + numbers)

    def test_time_series(self):
        self.write_series("a.gkyl", [0, 0.5], [3, -4])
        summary = self.sateen("info", "a.gkyl").stdout
        self.assertRegex(summary, r"(?s)samples +2, of 1 .*times +0 to 0.5.*range +-4 to 3")
        self.sateen("diff", "a.gkyl", "a.gkyl")
        for words, series in {
            "2 and 1 samples": ([0], [3]),
            "sample (1), time: 0.5 and 1": ([0, 1], [3, -4]),
            "sample (0), component 0": ([0, 0.5], [2, -4]),
        }.items():
            self.write_series("b.gkyl", *series)
            self.assertIn(words, self.sateen("diff", "a.gkyl", "b.gkyl", status=1).stdout)
        self.assertIn("and a field", self.sateen("diff", "a.gkyl", PLAIN_FILE, status=1).stdout)

    def test_an_index_cannot_be_compared(self):
        (self.folder / "index.gkyl").write_bytes(preamble(INDEX))
        self.assert_refused("holds no values", "diff", "index.gkyl", "index.gkyl")

    def test_a_file_without_a_basis_says_so(self):
        self.assertRegex(self.sateen("info", PLAIN_FILE).stdout, r"basis +not stated")

    def test_equal_values_at_other_times_agree_with_a_note(self):
        for time in (1, 2):
            self.sateen(*JOB.split(), f"--time={time}", "-o", f"{time}.gkyl")
        self.assertIn("times are 1 and 2", self.sateen("diff", "1.gkyl", "2.gkyl").stderr)


class OnEveryDevice(RefusalTest):
    def test_a_large_job_takes_the_cpu_where_there_is_no_gpu(self):
        result = self.sateen(*WORTH_A_GPU.split(), "-o", os.devnull, env=WITHOUT_GPU)
        self.assertRegex(result.stdout, r"device +cpu")
        self.assertEqual(result.stderr, "")

    @unittest.skipUnless(IS_EMULATED, "it needs less memory")
    def test_a_large_job_takes_the_gpu_and_names_its_lack_of_memory(self):
        small = os.environ | {"SATEEN_EMULATOR_BYTES": "100000"}
        self.assert_refused("GPU memory", *WORTH_A_GPU.split(), "-o", "f.gkyl", env=small)

    def test_an_infinite_constant(self):
        result = self.project(*LINE.split(), "--formula=fmax(x0, -1/0)")
        self.assertAlmostEqual(reported(result, "integral")[0], 0.5, places=14)

    @unittest.skipIf(DEVICE == "cpu", "it needs a driver")
    def test_a_hidden_gpu_and_a_false_driver_are_named(self):
        job = [*JOB.split(), "--device=cuda", "-o", "f.gkyl"]
        self.assert_refused("cannot start CUDA", *job, env=WITHOUT_GPU)
        (self.folder / "libcuda.so.1").symlink_to(Path(COMMAND).with_name("libsateen.so"))
        search = ".:" + os.environ.get("LD_LIBRARY_PATH", "")
        self.assert_refused("is a stub", *job, env=os.environ | {"LD_LIBRARY_PATH": search})


if __name__ == "__main__":
    main()
