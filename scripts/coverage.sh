#!/bin/sh
# Runs the tests of a build made with --coverage, and lists the lines of C and Python that they
# missed. Usage, in the project's root: scripts/coverage.sh BUILD [CTEST_OPTION]...
set -eu
build=$(realpath "$1")
shift
tools=$build/python/bin
report=$build/coverage

tests/python/environment.sh "$build"
"$tools/pip" install -q --disable-pip-version-check 'coverage>=7.13' 'gcovr>=8'
find "$build" -name '*.gcda' -delete
rm -rf "$report"
mkdir "$report"

status=0
export COVERAGE_FILE="$report/python.data"
export GCOV_ERROR_FILE="$report/gcov.log" # Tests look at standard error.
COVERAGE_PROCESS_START=$PWD/pyproject.toml \
    ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure "$@" || status=$?

# Threads share plain counters, which are fast, so a count may be wrong in a parallel loop.
"$tools/gcovr" "$build" --filter src/ --filter cli/ --gcov-ignore-parse-errors all \
    --merge-mode-functions merge-use-line-min --exclude-directories "$build/(tests|bench)" \
    --txt "$report/c.txt" --html-details "$report/c.html" --print-summary
"$tools/coverage" combine --quiet
"$tools/coverage" report --show-missing >"$report/python.txt"
echo "Python: $("$tools/coverage" report --format=total)% of lines. The reports are in $report"
exit $status
