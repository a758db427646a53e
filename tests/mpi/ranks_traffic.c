/* What is sent and when, as a transport in front of MPI sees it, and what stays behind. */
#include <dirent.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "grid/box.h"
#include "mpi/ranks.h"
#include "runtime/context.h"

enum { MOST_MESSAGES = 64 };

static struct {
    int sums, started, finished;
    /* On the direct route this stands in for a CUDA-aware MPI. Like one, it copies on a stream of
     * its own, which does not wait for the context's. */
    sateen_cuda *stream;
    double *gpu_values[MOST_MESSAGES];
    const sateen_vector *output; /* If set, the next wait looks at how far this product is. */
    int64_t rows_done;
} seen;

static const char *count_sum(sateen_group *group, double *values, int count)
{
    seen.sums++;
    return sateen_mpi_transport()->sum(group, values, count);
}

static void copy_now(double *to, const double *from, int count)
{
    assert_ok(sateen_cuda_copy(seen.stream, to, from, (size_t)count * sizeof *to));
    assert_ok(sateen_cuda_synchronize(seen.stream));
}

static const char *start_message(sateen_group *group, sateen_message *message)
{
    double **gpu_values = &seen.gpu_values[seen.started++ % MOST_MESSAGES];
    if (seen.stream) {
        size_t bytes = (size_t)message->count * sizeof(double);
        *gpu_values = message->values;
        assert_ok(sateen_cuda_check_memory(seen.stream, *gpu_values, bytes, "the message"));
        message->values = malloc(bytes);
        if (!message->is_incoming) copy_now(message->values, *gpu_values, message->count);
    }
    return sateen_mpi_transport()->start(group, message);
}

static double *download(const sateen_vector *x, int64_t *count)
{
    *count = sateen_box_volume(&sateen_space_describe(sateen_vector_space(x))->owned);
    double *values = malloc((size_t)*count * sizeof *values);
    assert_ok(sateen_vector_download(x, values));
    return values;
}

/* Messages are awaited in the order in which they were started. */
static const char *wait_for_message(sateen_message *message)
{
    if (seen.output) {
        int64_t count;
        double *values = download(seen.output, &count);
        seen.rows_done = 0;
        for (int64_t i = 0; i < count; i++) seen.rows_done += values[i] != 0;
        free(values);
        seen.output = NULL;
    }
    const char *reason = sateen_mpi_transport()->wait(message);
    double *gpu_values = seen.gpu_values[seen.finished++ % MOST_MESSAGES];
    if (seen.stream) {
        if (message->is_incoming) copy_now(gpu_values, message->values, message->count);
        free(message->values);
        message->values = gpu_values;
    }
    return reason;
}

static sateen_comm *make_watched_comm(const test_ranks *ranks, sateen_route route)
{
    static sateen_transport transport;
    transport = *sateen_mpi_transport();
    transport.sum = count_sum;
    transport.start = start_message;
    transport.wait = wait_for_message;
    sateen_comm *comm;
    assert_ok(sateen_comm_create(SATEEN_COMM_OPTIONS(.transport = &transport, .route = route,
                                                     .handle = MPI_Comm_c2f(ranks->mpi)),
                                 &comm));
    return comm;
}

typedef struct {
    sateen_comm *comm;
    sateen_space *space;
    sateen_stencil *a;
    sateen_vector *x, *y;
    int64_t begin, owned;
} product;

enum { RING_POINTS = 50 };

/* A periodic line with the matrix y[i] = x[i - 2] + 1000 x[i + 2]. */
static product make_ring(const test_ranks *ranks, sateen_route route)
{
    product made = {.comm = make_watched_comm(ranks, route)};
    assert_ok(
        sateen_space_create(ranks->ctx,
                            SATEEN_SPACE_OPTIONS(.ndim = 1, .points = {RING_POINTS}, .pads = {2},
                                                 .periodic = {true}, .comm = made.comm),
                            &made.space));
    assert_ok(sateen_stencil_create(made.space, made.space, NULL, &made.a));
    assert_ok(sateen_vector_create(made.space, &made.x));
    assert_ok(sateen_vector_create(made.space, &made.y));
    const sateen_box *owned = &sateen_space_describe(made.space)->owned;
    made.begin = owned->begin[0];
    made.owned = owned->end[0] - made.begin;
    double rows[RING_POINTS + 4][5] = {0};
    for (int i = 0; i < RING_POINTS + 4; i++) {
        rows[i][0] = 1;
        rows[i][4] = 1000;
    }
    assert_ok(sateen_upload(ranks->ctx, sateen_stencil_describe(made.a)->data, rows,
                            (size_t)(made.owned + 4) * sizeof *rows));
    double values[RING_POINTS];
    for (int i = 0; i < RING_POINTS; i++) values[i] = (double)(made.begin + i);
    assert_ok(sateen_vector_upload(made.x, values));
    return made;
}

static void destroy_product(product *made)
{
    sateen_vector_destroy(made->y);
    sateen_vector_destroy(made->x);
    sateen_stencil_destroy(made->a);
    sateen_space_destroy(made->space);
    sateen_comm_destroy(made->comm);
}

/* Each product follows queued work that changes x, behind enough other work to keep a GPU busy. */
static void check_products_after_queued_work(const test_ranks *ranks, sateen_route route)
{
    enum { ROUNDS = 6, BUSY_BYTES = 1 << 21 };
    void *busy;
    assert_ok(sateen_alloc(ranks->ctx, BUSY_BYTES, &busy));
    product made = make_ring(ranks, route);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 20; i++) assert_ok(sateen_zero(ranks->ctx, busy, BUSY_BYTES));
        assert_ok(sateen_vector_scale(SATEEN_SCALAR(2), made.x));
        assert_ok(
            sateen_stencil_apply(made.a, 0, SATEEN_SCALAR(1), made.x, SATEEN_SCALAR(1), made.y));
        assert_ok(sateen_vector_scale(SATEEN_SCALAR(1.5), made.x));
    }
    double y[RING_POINTS], factor = pow(3, ROUNDS) - 1;
    assert_ok(sateen_vector_download(made.y, y));
    for (int64_t i = 0; i < made.owned; i++) {
        int64_t left = (made.begin + i + RING_POINTS - 2) % RING_POINTS;
        int64_t right = (made.begin + i + 2) % RING_POINTS;
        assert_true(y[i] == factor * (double)(left + 1000 * right));
    }
    destroy_product(&made);
    sateen_free(ranks->ctx, busy);
}

static void nothing_is_sent_before_it_is_written(void **state)
{
    const test_ranks *ranks = *state;
    check_products_after_queued_work(ranks, SATEEN_ROUTE_STAGED);
    check_products_after_queued_work(ranks, SATEEN_ROUTE_AUTO);
    if (!ranks->ctx->cuda) return;
    assert_ok(sateen_cuda_open_beside(ranks->ctx->cuda, &seen.stream));
    /* A context that was bound for good would hide leaks from the emulator. */
    assert_true(sateen_cuda_enter(seen.stream));
    check_products_after_queued_work(ranks, SATEEN_ROUTE_DIRECT);
    sateen_cuda_leave();
    sateen_cuda_close(seen.stream);
    seen.stream = NULL;
}

static void a_product_has_one_message_for_each_neighbour(void **state)
{
    const test_ranks *ranks = *state;
    product made = make_ring(ranks, SATEEN_ROUTE_STAGED);
    sateen_cuda *cuda = ranks->ctx->cuda;
    sateen_cuda_counts before = cuda ? sateen_cuda_count(cuda) : (sateen_cuda_counts){0};
    int started = seen.started, neighbours = (int)sateen_min(ranks->size - 1, 2);
    assert_ok(sateen_stencil_dot(made.a, made.x, made.y));
    assert_ok(sateen_stencil_apply(made.a, SATEEN_VECTOR_GHOSTS_CURRENT, SATEEN_SCALAR(1), made.x,
                                   SATEEN_SCALAR(0), made.y));
    assert_int_equal(seen.started - started, 2 * neighbours);
    if (cuda) assert_int_equal(sateen_cuda_count(cuda).allocations, before.allocations);
    destroy_product(&made);
}

enum { PADS = 2, WIDTH = 2 * PADS + 1, SLOTS = WIDTH * WIDTH * WIDTH };

/* Whole numbers, so that every sum is exact. */
static double block_value(const int64_t *points, int64_t i, int64_t j, int64_t k)
{
    return (double)(1 + ((i + points[0]) % points[0] * 7 + (j + points[1]) % points[1] * 3 +
                         (k + points[2]) % points[2] * 5) %
                            11);
}

/* Each row has the entries 1 to SLOTS. */
static product make_block(const test_ranks *ranks, int64_t side)
{
    product made = {.comm = make_watched_comm(ranks, SATEEN_ROUTE_AUTO)};
    const sateen_space_options *options =
        SATEEN_SPACE_OPTIONS(.ndim = 3, .points = {ranks->size / 4 * side, 2 * side, 2 * side},
                             .pads = {PADS, PADS, PADS}, .periodic = {true, true, true},
                             .comm = made.comm);
    assert_ok(sateen_space_create(ranks->ctx, options, &made.space));
    assert_ok(sateen_stencil_create(made.space, made.space, NULL, &made.a));
    assert_ok(sateen_vector_create(made.space, &made.x));
    assert_ok(sateen_vector_create(made.space, &made.y));
    sateen_box layout = sateen_space_layout(made.space);
    size_t count = (size_t)sateen_box_volume(&layout) * SLOTS;
    double *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++) values[i] = (double)(1 + i % SLOTS);
    assert_ok(sateen_upload(ranks->ctx, sateen_stencil_describe(made.a)->data, values,
                            count * sizeof *values));
    const sateen_box *owned = &sateen_space_describe(made.space)->owned;
    for (int64_t row = 0, at[SATEEN_MAX_DIM]; row < sateen_box_volume(owned); row++) {
        sateen_box_index(owned, row, at);
        values[row] = block_value(options->points, at[0], at[1], at[2]);
    }
    assert_ok(sateen_vector_upload(made.x, values));
    free(values);
    return made;
}

static void assert_block_product(const product *made)
{
    const sateen_space_options *space = sateen_space_describe(made->space);
    int64_t count;
    double *y = download(made->y, &count);
    assert_in_range(seen.rows_done, 1, count - 1);
    for (int64_t row = 0, at[SATEEN_MAX_DIM]; row < count; row++) {
        sateen_box_index(&space->owned, row, at);
        double expected = 0;
        for (int slot = 0; slot < SLOTS; slot++)
            expected += (1 + slot) * block_value(space->points, at[0] + slot / WIDTH / WIDTH - PADS,
                                                 at[1] + slot / WIDTH % WIDTH - PADS,
                                                 at[2] + slot % WIDTH - PADS);
        assert_true(y[row] == expected);
    }
    free(y);
}

/* What is large enough for that depends on the GPU. */
static void large_products_compute_while_the_ghosts_travel(void **state)
{
    const test_ranks *ranks = *state;
    if (ranks->size < 4) return;
    sateen_cuda *cuda = ranks->ctx->cuda;
    int multiprocessors = cuda ? sateen_cuda_describe(cuda)->multiprocessors : 2;
    product made = make_block(ranks, WIDTH + (int64_t)cbrt(65536.0 * multiprocessors / SLOTS));
    seen.output = made.y;
    assert_ok(sateen_stencil_dot(made.a, made.x, made.y));
    assert_block_product(&made);

    sateen_packed *packed;
    assert_ok(sateen_packed_create(made.a, NULL, &packed));
    assert_ok(sateen_vector_scale(SATEEN_SCALAR(0), made.y));
    seen.output = made.y;
    assert_ok(sateen_packed_dot(packed, made.x, made.y));
    assert_block_product(&made);
    sateen_packed_destroy(packed);
    destroy_product(&made);
}

static void several_inner_products_share_one_message(void **state)
{
    const test_ranks *ranks = *state;
    enum { COUNT = 30 };
    product made = make_ring(ranks, SATEEN_ROUTE_STAGED);
    assert_ok(sateen_vector_axpy(SATEEN_SCALAR(-2), made.x, made.y));
    const sateen_vector *x[COUNT], *y[COUNT];
    for (int k = 0; k < COUNT; k++) {
        x[k] = made.x;
        y[k] = k % 3 ? made.x : made.y;
    }
    sateen_scalar *results, got[COUNT];
    assert_ok(sateen_alloc(ranks->ctx, sizeof got, (void **)&results));
    int sums = seen.sums;
    assert_ok(sateen_vector_queue_inners(COUNT, x, y, results));
    assert_int_equal(seen.sums - sums, ranks->size > 1);
    assert_ok(sateen_download(ranks->ctx, got, results, sizeof got));
    const double sum_of_squares = 49.0 * 50 * 99 / 6;
    for (int k = 0; k < COUNT; k++) assert_true(got[k].re == (k % 3 ? 1 : -2) * sum_of_squares);
    sateen_free(ranks->ctx, results);
    destroy_product(&made);
}

typedef struct {
    size_t bytes;
    int descriptors, next_communicator, next_file;
} level;

/* MPI gives a new handle the lowest free Fortran index. */
static level measure_level(void)
{
    level now = {0};
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    now.next_communicator = MPI_Comm_c2f(comm);
    MPI_Comm_free(&comm);
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, "LICENSE", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    now.next_file = MPI_File_c2f(file);
    MPI_File_close(&file);
    DIR *descriptors = opendir("/proc/self/fd");
    assert_non_null(descriptors);
    while (readdir(descriptors)) now.descriptors++;
    closedir(descriptors);
    now.bytes = mallinfo2().uordblks;
    return now;
}

static void use_everything_once(const test_ranks *ranks, const char *path)
{
    product made = make_ring(ranks, SATEEN_ROUTE_STAGED);
    sateen_stencil *transpose;
    assert_ok(sateen_stencil_assemble(made.a));
    assert_ok(sateen_stencil_create_transpose(made.a, 0, &transpose));
    assert_ok(sateen_stencil_dot(transpose, made.x, made.y));
    sateen_stencil_destroy(transpose);
    sateen_writer *writer;
    sateen_file_header header = {.grid = {1, {0}, {1}, {RING_POINTS}}};
    assert_ok(sateen_writer_create_shared(made.comm, path, &header, &writer));
    sateen_writer_destroy(writer);
    destroy_product(&made);
}

/* MPI's pools grow now and then, but a leak would show in every round. */
static void memory_and_handles_stay_level(void **state)
{
    const test_ranks *ranks = *state;
    enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 50 };
    const char *path = test_shared_path(ranks, "unfinished.gkyl");
    use_everything_once(ranks, path);
    level first = measure_level(), last = first;
    bool was_level = false, all_were_level = false;
    for (int round = 0; round < LEAST_ROUNDS || !all_were_level; round++) {
        assert_in_range(round, 0, MOST_ROUNDS);
        use_everything_once(ranks, path);
        size_t bytes = last.bytes;
        last = measure_level();
        was_level |= last.bytes <= bytes;
        MPI_Allreduce(&was_level, &all_were_level, 1, MPI_C_BOOL, MPI_LAND, ranks->mpi);
    }
    assert_int_equal(seen.started, seen.finished);
    assert_int_equal(last.next_communicator, first.next_communicator);
    assert_int_equal(last.next_file, first.next_file);
    assert_int_equal(last.descriptors, first.descriptors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_sent_before_it_is_written),
        cmocka_unit_test(a_product_has_one_message_for_each_neighbour),
        cmocka_unit_test(large_products_compute_while_the_ghosts_travel),
        cmocka_unit_test(several_inner_products_share_one_message),
        cmocka_unit_test(memory_and_handles_stay_level),
    };
    return test_run_on_ranks(tests, SATEEN_LENGTH(tests));
}
