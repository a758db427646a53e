/* The kernel cache: whatever state its folder is in, the right kernel runs. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/context.h"
#include "runtime/cuda/compiler.h"
#include "support/folder.h"
#include "support/harness.h"

static char folder[PATH_MAX];

static void find_first_file(char path[PATH_MAX])
{
    glob_t found;
    assert_int_equal(glob(folder_path("*"), 0, NULL, &found), 0);
    snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
}

static int empty_the_folder(void **state)
{
    for (char path[PATH_MAX]; folder_file_count() > 0;) {
        find_first_file(path);
        assert_int_equal(remove(path), 0);
    }
    return 0;
}

static void assert_kernel_writes(sateen_context *ctx, int value)
{
    char source[256];
    snprintf(source, sizeof source,
             "#include \"runtime/cuda/kernels/prelude.h\"\n"
             "typedef struct { double *out; } arguments;\n"
             "SATEEN_KERNEL(store, arguments, 1, 1) { *args.out = %d; }\n",
             value);
    sateen_cuda_module *module;
    sateen_cuda_kernel kernel;
    double result = -1.0, *out = test_upload(ctx, &result, 1);
    assert_ok(sateen_cuda_module_acquire(ctx->cuda, source, &module));
    assert_ok(sateen_cuda_kernel_find(ctx->cuda, module, "store", 1, 0, &kernel));
    assert_ok(sateen_cuda_launch(ctx->cuda, &kernel, 1, &out));
    sateen_cuda_module_release(ctx->cuda, module);
    assert_ok(sateen_download(ctx, &result, out, sizeof result));
    sateen_free(ctx, out);
    assert_true(result == value);
}

/* Runs a kernel twice on a new context, and counts the compilations. */
static int64_t compilations_for(const char *directory, int value)
{
    sateen_context *ctx;
    assert_ok(sateen_context_create(
        SATEEN_CONTEXT_OPTIONS(.device = SATEEN_DEVICE_CUDA, .cache_directory = directory), &ctx));
    assert_kernel_writes(ctx, value);
    assert_kernel_writes(ctx, value);
    sateen_cuda_counts counts = sateen_cuda_count(ctx->cuda);
    sateen_context_destroy(ctx);
    assert_int_equal(counts.compilations + counts.disk_hits, 1);
    return counts.compilations;
}

static void each_source_is_compiled_once(void **state)
{
    assert_int_equal(compilations_for(folder, 1), 1);
    assert_int_equal(compilations_for(folder, 2), 1);
    assert_int_equal(compilations_for(folder, 1), 0);
    assert_int_equal(compilations_for(folder, 2), 0);
    assert_int_equal(compilations_for("", 1), 1);
    assert_int_equal(folder_file_count(), 2);
}

static void the_key_covers_the_gpu_and_the_driver(void **state)
{
    const sateen_compilation requests[] = {
        {"int a;", 90, 13000}, {"int b;", 90, 13000}, {"int a;", 80, 13000}, {"int a;", 90, 12040}};
    sateen_cache_key first, other;
    assert_ok(sateen_compilation_key(requests, &first));
    for (size_t i = 0; i < SATEEN_LENGTH(requests); i++) {
        assert_ok(sateen_compilation_key(requests + i, &other));
        assert_int_equal(XXH128_isEqual(first, other), i == 0);
    }
}

static int make_empty(const char *path)
{
    return truncate(path, 0);
}

static int cut_short(const char *path)
{
    return truncate(path, 100);
}

static int make_huge(const char *path)
{
    return truncate(path, 1L << 36);
}

static int flip_a_bit(const char *path)
{
    FILE *file = fopen(path, "r+e");
    assert_non_null(file);
    fseek(file, -40, SEEK_END);
    int byte = fgetc(file);
    fseek(file, -1, SEEK_CUR);
    fputc(byte ^ 1, file);
    return fclose(file);
}

static int let_others_write(const char *path)
{
    return chmod(path, 0666);
}

static int swap_for_a_pipe(const char *path)
{
    return unlink(path) || mkfifo(path, 0600);
}

static int swap_for_another_kernel(const char *path)
{
    char other[PATH_MAX];
    unlink(path);
    compilations_for(folder, 2);
    find_first_file(other);
    return rename(other, path);
}

static void a_damaged_entry_is_replaced(void **state)
{
    int (*const damages[])(const char *) = {make_empty,
                                            cut_short,
                                            make_huge,
                                            flip_a_bit,
                                            let_others_write,
                                            swap_for_a_pipe,
                                            swap_for_another_kernel};
    compilations_for(folder, 1);
    char entry[PATH_MAX];
    find_first_file(entry);
    for (size_t i = 0; i < SATEEN_LENGTH(damages); i++) {
        assert_int_equal(damages[i](entry), 0);
        assert_int_equal(compilations_for(folder, 1), 1);
        assert_int_equal(compilations_for(folder, 1), 0);
    }
}

static void an_unusable_folder_only_costs_compilations(void **state)
{
    compilations_for(folder, 1);
    char entry[PATH_MAX], too_long[2 * PATH_MAX] = {0};
    find_first_file(entry);
    assert_int_equal(compilations_for(entry, 1), 1); /* A file where the folder should be. */
    assert_int_equal(compilations_for(memset(too_long, '/', sizeof too_long - 1), 1), 1);
    assert_int_equal(unlink(entry) || mkdir(entry, 0700), 0); /* And the reverse. */
    assert_int_equal(compilations_for(folder, 1), 1);
    assert_int_equal(folder_file_count(), 1);
}

static void a_read_only_folder_is_still_read(void **state)
{
    enum { NOBODY = 65534 };
    sateen_cache_key kept = {1, 1}, refused = {2, 2};
    sateen_binary code = {"code", 5}, found;
    sateen_cache_write(folder, kept, &code);
    char entry[PATH_MAX];
    find_first_file(entry);
    assert_int_equal(chmod(entry, 0444) || chmod(folder, 0555), 0);
    uid_t user = geteuid();
    if (user == 0 && seteuid(NOBODY) != 0) skip(); /* Root would write there regardless. */
    sateen_cache_write(folder, refused, &code);
    bool is_hit = sateen_cache_read(folder, kept, &found);
    assert_int_equal(seteuid(user) || chmod(folder, 0700), 0);
    assert_true(is_hit);
    assert_string_equal(found.data, "code");
    free(found.data);
    assert_int_equal(folder_file_count(), 1);
}

static void sixteen_processes_share_an_empty_folder(void **state)
{
    pid_t children[16];
    char *words[] = {program_invocation_name, folder, NULL};
    for (size_t i = 0; i < SATEEN_LENGTH(children); i++)
        assert_int_equal(posix_spawn(children + i, words[0], NULL, NULL, words, environ), 0);
    for (size_t i = 0; i < SATEEN_LENGTH(children); i++) {
        int status;
        assert_int_equal(waitpid(children[i], &status, 0), children[i]);
        assert_int_equal(status, 0);
    }
    assert_int_equal(folder_file_count(), 1);
    assert_int_equal(compilations_for(folder, 1), 0);
}

static void trimming_removes_only_the_oldest_entries(void **state)
{
    static char bytes[1000];
    sateen_cache_key older = {1, 1}, newer = {2, 2};
    sateen_binary code = {bytes, sizeof bytes}, found;
    sateen_cache_write(folder, older, &code);
    char entry[PATH_MAX];
    find_first_file(entry);
    assert_int_equal(utimes(entry, (struct timeval[2]){{0}}), 0);
    assert_int_equal(link(entry, folder_path("the user's file")), 0);
    sateen_cache_write(folder, newer, &code);
    sateen_cache_trim(folder, 1500);
    assert_false(sateen_cache_read(folder, older, &found));
    assert_true(sateen_cache_read(folder, newer, &found));
    free(found.data);
    assert_int_equal(folder_file_count(), 2);
}

static void assert_located(const char *option, const char *expected)
{
    char *directory;
    assert_ok(sateen_cache_locate(option, &directory));
    assert_string_equal(directory ? directory : "none", expected);
    free(directory);
}

static void the_option_wins_over_the_environment(void **state)
{
    unsetenv("SATEEN_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    assert_located(NULL, "none");
    setenv("HOME", "/home", 1);
    assert_located(NULL, "/home/.cache/sateen");
    setenv("XDG_CACHE_HOME", "/xdg", 1);
    assert_located(NULL, "/xdg/sateen");
    setenv("SATEEN_CACHE_DIR", "/own", 1);
    assert_located(NULL, "/own");
    assert_located("/option", "/option");
    assert_located("", "none");
}

typedef struct {
    sateen_context *ctx;
    int first, built;
} family;

/* Builders 2 and up fail, after their compilation has let the others run. */
static sateen_status build_child(void *argument, int index)
{
    family *self = argument;
    int number = self->first + index;
    char source[32];
    snprintf(source, sizeof source, number < 2 ? "enum { N = %d };" : "#error builder %d", number);
    sateen_cuda_module *module;
    SATEEN_TRY(sateen_cuda_module_acquire(self->ctx->cuda, source, &module));
    sateen_cuda_module_release(self->ctx->cuda, module);
    self->built++;
    return SATEEN_OK;
}

static sateen_status build_family(void *families, int index)
{
    family *self = (family *)families + index;
    return sateen_cuda_build_together(self->ctx->cuda, 3, 2, build_child, self);
}

static void builders_nest_and_give_the_first_failure(void **state)
{
    sateen_context *ctx = test_context_create(0);
    for (int threads = 1; threads <= 3; threads += 2) {
        family families[] = {{ctx, 0, 0}, {ctx, 2, 0}, {ctx, 4, 0}};
        assert_fails(sateen_cuda_build_together(ctx->cuda, threads, 3, build_family, families),
                     SATEEN_GPU, "builder 2");
        assert_int_equal(families[0].built, 2);
    }
    sateen_context_destroy(ctx);
}

#define FOLDER_TEST(name) cmocka_unit_test_setup(name, empty_the_folder)

int main(int argc, char **argv)
{
    if (argc > 1) { /* One of the sixteen. */
        compilations_for(argv[1], 1);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(each_source_is_compiled_once),
        cmocka_unit_test(the_key_covers_the_gpu_and_the_driver),
        FOLDER_TEST(a_damaged_entry_is_replaced),
        FOLDER_TEST(an_unusable_folder_only_costs_compilations),
        FOLDER_TEST(a_read_only_folder_is_still_read),
        FOLDER_TEST(sixteen_processes_share_an_empty_folder),
        FOLDER_TEST(trimming_removes_only_the_oldest_entries),
        cmocka_unit_test(builders_nest_and_give_the_first_failure),
        cmocka_unit_test(the_option_wins_over_the_environment),
    };
    snprintf(folder, sizeof folder, "%s", folder_path(""));
    sateen_context *ctx = test_context_create(0); /* It keeps the GPU awake between the tests. */
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    sateen_context_destroy(ctx);
    return failures;
}
