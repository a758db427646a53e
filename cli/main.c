/* The sateen command: choosing the subcommand. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "command.h"

static const char usage[] =
    "Usage: sateen COMMAND [OPTION]...\n"
    "High-order fields on tensor-product grids.\n"
    "\n"
    "  project   project a function onto a DG basis and write a .gkyl file\n"
    "  info      describe a .gkyl file, or this build and machine\n"
    "  diff      compare two .gkyl files\n"
    "\n"
    "'sateen COMMAND --help' lists a command's options. 'sateen --version' gives the version.\n";

/* Whether a loader that was run by name, or Valgrind, started it. A new start would leave them. */
static bool is_hosted(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return getauxval(AT_BASE) == 0 || (preloaded && strstr(preloaded, "vgpreload"));
}

/* GCC's OpenMP threads spin for milliseconds while they wait, which on a busy machine starves the
 * one that they wait for. It reads its settings as it is loaded, so the command starts anew. This
 * runs before any library has started, which would take as long again. */
static void shorten_waits(int argc, char **argv, char **environment)
{
    environ = environment;
    if (argc < 2 || strcmp(argv[1], "project") != 0) return;
    if (getenv("OMP_WAIT_POLICY") || getenv("GOMP_SPINCOUNT") || is_hosted()) return;
    if (setenv("GOMP_SPINCOUNT", "1000", 0) == 0) execv((const char *)getauxval(AT_EXECFN), argv);
}
__attribute__((section(".preinit_array"), used)) static __typeof__(&shorten_waits) at_start =
    shorten_waits;

static int run(int argc, char **argv)
{
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_TROUBLE;
    }
    const char *name = argv[1];
    if (strcmp(name, "project") == 0) return project_command(argc - 1, argv + 1);
    if (strcmp(name, "info") == 0) return info_command(argc - 1, argv + 1);
    if (strcmp(name, "diff") == 0) return diff_command(argc - 1, argv + 1);
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        printf("sateen %s\n", sateen_version());
        return EXIT_SUCCESS;
    }
    print_message("there is no command '%s': choose project, info or diff", name);
    return EXIT_TROUBLE;
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size then fails the write, with a message. */
    int status = run(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
    print_message("cannot write to standard output: %s", strerror(errno));
    return EXIT_TROUBLE;
}
