#include "support/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

sateen_context *test_context_create(int threads)
{
    static const struct {
        const char *name;
        sateen_device device;
        sateen_isa isa;
    } backends[] = {
        {"cpu", SATEEN_DEVICE_CPU, SATEEN_ISA_AUTO},
        {"baseline", SATEEN_DEVICE_CPU, SATEEN_ISA_BASELINE},
        {"avx2", SATEEN_DEVICE_CPU, SATEEN_ISA_AVX2},
        {"avx512", SATEEN_DEVICE_CPU, SATEEN_ISA_AVX512},
        {"cuda", SATEEN_DEVICE_CUDA, SATEEN_ISA_AUTO},
        {"emulated", SATEEN_DEVICE_CUDA, SATEEN_ISA_AUTO},
    };
    const char *name = getenv("SATEEN_TEST_BACKEND");
    for (size_t i = 0; i < SATEEN_LENGTH(backends); i++) {
        if (strcmp(name ? name : "cpu", backends[i].name) != 0) continue;
        sateen_context *ctx;
        sateen_status status = sateen_context_create(
            SATEEN_CONTEXT_OPTIONS(.device = backends[i].device, .isa = backends[i].isa,
                                   .threads = threads),
            &ctx);
        if (status == SATEEN_OK) return ctx;
        fprintf(stderr, "%s\n", sateen_last_error());
        bool may_be_absent = strcmp(backends[i].name, "emulated") != 0;
        exit(status == SATEEN_UNAVAILABLE && may_be_absent ? EXIT_SKIPPED : EXIT_FAILURE);
    }
    fprintf(stderr, "SATEEN_TEST_BACKEND names no back end\n");
    exit(EXIT_FAILURE);
}

bool test_is_emulated(const sateen_context *ctx)
{
    return strstr(sateen_context_device_name(ctx), "Emulated") != NULL;
}

bool test_size_is(const char *size)
{
    const char *wanted = getenv("SATEEN_TEST_SIZE");
    return wanted && strcmp(wanted, size) == 0;
}

int test_context_setup(void **state)
{
    *state = test_context_create(0);
    return 0;
}

int test_context_teardown(void **state)
{
    sateen_context_destroy(*state);
    return 0;
}

void test_expect(sateen_status got, sateen_status expected, const char *words, const char *file,
                 int line)
{
    const char *message = got == SATEEN_OK ? "" : sateen_last_error();
    if (got == expected && strstr(message, words)) return;
    print_error("expected status %d \"%s\", got %d \"%s\"\n", expected, words, got, message);
    _fail(file, line);
}

void assert_close(const char *name, const double *got, const double *expected, int64_t count,
                  double tolerance)
{
    double largest = 0.0;
    for (int64_t i = 0; i < count; i++) largest = fmax(largest, fabs(expected[i]));
    for (int64_t i = 0; i < count; i++) {
        if (!(fabs(got[i] - expected[i]) <= tolerance * largest))
            fail_msg("%s: value %lld is %.17g, not %.17g (largest %g, tolerance %g)", name,
                     (long long)i, got[i], expected[i], largest, tolerance);
    }
}

double *test_upload(sateen_context *ctx, const double *host, int64_t count)
{
    void *memory;
    assert_ok(sateen_alloc(ctx, (size_t)count * sizeof *host, &memory));
    assert_ok(sateen_upload(ctx, memory, host, (size_t)count * sizeof *host));
    return memory;
}

double *test_download(sateen_context *ctx, const double *memory, int64_t count)
{
    double *host = malloc((size_t)sateen_max(count, 1) * sizeof *host);
    assert_non_null(host);
    assert_ok(sateen_download(ctx, host, memory, (size_t)count * sizeof *host));
    return host;
}

char *test_read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t capacity = 0;
    if (!file || getdelim(&text, &capacity, '\0', file) < 0) fail_msg("cannot read %s", path);
    fclose(file);
    return text;
}

double test_uniform(uint64_t *seed, double low, double high)
{
    /* erand48 is the same everywhere. Its first draws from small seeds are alike, so stir. */
    uint64_t stirred = ++*seed * UINT64_C(0x9e3779b97f4a7c15);
    stirred = (stirred ^ (stirred >> 31)) * UINT64_C(0xbf58476d1ce4e5b9);
    unsigned short words[3] = {(unsigned short)(stirred >> 16), (unsigned short)(stirred >> 32),
                               (unsigned short)(stirred >> 48)};
    *seed = stirred;
    return low + (high - low) * erand48(words);
}

int test_integer(uint64_t *seed, int low, int high)
{
    return low + (int)test_uniform(seed, 0.0, high - low + 1.0);
}
