/* What every test program needs: cmocka, a context on the back end under test, and assertions. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "runtime/integer.h"
#include "sateen/sateen.h"

enum { EXIT_SKIPPED = 77 }; /* What CTest counts as a skip. */

/* A context on $SATEEN_TEST_BACKEND: baseline, avx2, avx512, cuda, emulated or cpu (the default).
 * Exits with EXIT_SKIPPED if this machine lacks it. */
sateen_context *test_context_create(int threads);

/* The emulator is slow, and compiles slowly, so tests give it fewer cases. */
bool test_is_emulated(const sateen_context *ctx);

/* Whether SATEEN_TEST_SIZE is `size`: "full" or "small". */
bool test_size_is(const char *size);

/* Group fixtures that keep such a context in *state. */
int test_context_setup(void **state);
int test_context_teardown(void **state);

#define assert_ok(call) test_expect((call), SATEEN_OK, "", __FILE__, __LINE__)
/* The call must give `status`, with a message that contains `words`. */
#define assert_fails(call, status, words) test_expect((call), status, words, __FILE__, __LINE__)
void test_expect(sateen_status got, sateen_status expected, const char *words, const char *file,
                 int line);

/* Fails unless max |got - expected| <= tolerance * max |expected|. NaN never passes. */
void assert_close(const char *name, const double *got, const double *expected, int64_t count,
                  double tolerance);

/* A copy of host values in the context's memory, for sateen_free(), and the reverse, for free(). */
double *test_upload(sateen_context *ctx, const double *host, int64_t count);
double *test_download(sateen_context *ctx, const double *memory, int64_t count);

/* A whole file that is not empty, for free(). */
char *test_read_text(const char *path);

/* Seeded random numbers: uniform in [low, high), and a whole number from low to high inclusive. */
double test_uniform(uint64_t *seed, double low, double high);
int test_integer(uint64_t *seed, int low, int high);

#endif
