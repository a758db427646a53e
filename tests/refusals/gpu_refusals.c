/* What only a GPU refuses, and GPUs that cannot be used, for which the driver's answers are
 * changed. */
#include <stdlib.h>

#include "refusals/algebra.h"
#include "runtime/cuda/driver.h"
#include "support/projection.h"

static const sateen_grid line = {1, {0}, {4}, {2}};
static const sateen_grid cube = {3, {0}, {1, 1, 1}, {1, 1, 1}};
static const sateen_basis linear = {.ndim = 1, .order = 1};

#define GPU(...) SATEEN_CONTEXT_OPTIONS(.device = SATEEN_DEVICE_CUDA, __VA_ARGS__)
#define PLAN(...) SATEEN_PROJECTION_OPTIONS(.grid = &line, .basis = &linear, __VA_ARGS__)

static sateen_driver_table driver;
static CUdevice_attribute claimed_attribute;
static int claimed_value;

static CUresult claim_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    CUresult result = driver.cuDeviceGetAttribute(value, attribute, device);
    if (attribute == claimed_attribute) *value = claimed_value;
    return result;
}

static CUresult claim_busy(CUcontext *context, CUdevice device)
{
    return CUDA_ERROR_INVALID_DEVICE;
}

static CUresult claim_gpu_7(unsigned count, CUpointer_attribute *attributes, void **values,
                            CUdeviceptr pointer)
{
    CUresult result = driver.cuPointerGetAttributes(count, attributes, values, pointer);
    for (unsigned i = 0; i < count; i++)
        if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) *(int *)values[i] = 7;
    return result;
}

static int keep_driver(void **state)
{
    driver = sateen_driver;
    return 0;
}

static int restore_driver(void **state)
{
    sateen_driver = driver;
    return 0;
}

static void absent_busy_old_and_unknown_gpus(void **state)
{
#define NO_GPU(words, ...) \
    NOT_MADE_AS(SATEEN_UNAVAILABLE, words, context, sateen_context_create, GPU(__VA_ARGS__))
    NO_GPU("there is no GPU 999", .gpu = 999);
    sateen_driver.cuDevicePrimaryCtxRetain = claim_busy;
    NO_GPU("cannot use the GPU", .gpu = 0);
    sateen_driver = driver;
    sateen_driver.cuDeviceGetAttribute = claim_attribute;
    claimed_attribute = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
    claimed_value = 6;
    NO_GPU("7.0 is needed", .gpu = 0);

    claimed_value = 99;
    OWNED(context, ctx);
    assert_ok(sateen_context_create(GPU(.cache_directory = ""), &ctx));
    NOT_MADE_AS(SATEEN_UNAVAILABLE, "no libnvrtc", projection, sateen_projection_create, ctx,
                PLAN());
}

static void too_many_points_for_a_small_gpu(void **state)
{
    sateen_driver.cuDeviceGetAttribute = claim_attribute;
    claimed_attribute = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
    claimed_value = 64 << 10;
    OWNED(context, ctx);
    assert_ok(sateen_context_create(GPU(), &ctx));
    const sateen_basis high = {SATEEN_BASIS_TENSOR, 3, 15, 0};
    NOT_MADE_AS(SATEEN_NO_MEMORY, "use fewer points", projection, sateen_projection_create, ctx,
                SATEEN_PROJECTION_OPTIONS(.grid = &cube, .basis = &high, .points = {25, 25, 25}));
}

static void rows_too_long_to_assemble(void **state)
{
    OWNED(spline_space, space);
    assert_ok(sateen_spline_space_create(
        *state, SATEEN_SPLINE_OPTIONS(.grid = &cube, .degree = {0, 15, 15}), &space));
    NOT_MADE("31 x 31 slots", mass, sateen_mass_create, *state,
             SATEEN_MASS_OPTIONS(.domains = &space, .form = SATEEN_MASS_STORED, .points = {16}));
}

static void memory_of_another_gpu(void **state)
{
    double *data = test_upload(*state, (double[4]){0}, 4), integral;
    sateen_driver.cuPointerGetAttributes = claim_gpu_7;
    REFUSED("is on GPU 7",
            sateen_field_integrate(*state, &(sateen_field){line, linear, .data = data}, NULL,
                                   &integral));
    sateen_free(*state, data);
}

static void misaligned_complex_entries(void **state)
{
    SPACE(space, *state, LINE, .type = SATEEN_COMPLEX);
    double *data = test_upload(*state, (double[13]){0}, 13);
    NOT_MADE("not aligned to 16 bytes", vector, sateen_vector_wrap, space, data + 1, NULL);
    sateen_free(*state, data);
}

typedef struct {
    sateen_context *ctx;
    int code;
} copier;
static copier batch;

/* f(x) = x, as work on the context's stream. */
static int copy_coordinates(double t, int64_t count, int64_t stride, const double *x, double *out,
                            void *context, void *stream)
{
    assert_ok(sateen_copy(batch.ctx, out, x, (size_t)count * sizeof *x));
    return batch.code;
}

static void give_one(double t, const double *x, double *out, void *context)
{
    *out = 1;
}

static void device_batches(void **state)
{
    OWNED(function, on_device);
    OWNED(projection, plan);
    batch = (copier){.ctx = *state};
    assert_ok(sateen_function_from_callback(
        SATEEN_CALLBACK_OPTIONS(.ndim = 1, .device_batch = copy_coordinates), &on_device));
    assert_ok(sateen_projection_create(*state, PLAN(.function = on_device), &plan));
    double *out = test_upload(*state, (double[4]){0}, 4), got[4], slope = sqrt(2.0 / 3);
    assert_ok(sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out)));
    assert_ok(sateen_download(*state, got, out, sizeof got));
    assert_close("x", got, (double[]){M_SQRT2, slope, 3 * M_SQRT2, slope}, 4, 1e-15);
    batch.code = 7;
    REFUSED("code 7", sateen_projection_run(plan, SATEEN_RUN_OPTIONS(.out = out)));
    sateen_free(*state, out);

    OWNED(function, on_host);
    assert_ok(sateen_function_from_callback(
        SATEEN_CALLBACK_OPTIONS(.ndim = 1, .callback = give_one), &on_host));
    NOT_MADE("arguments depend on GPU code", projection, sateen_projection_create, *state,
             PLAN(.function = on_host, .map = on_device));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(absent_busy_old_and_unknown_gpus, keep_driver,
                                        restore_driver),
        cmocka_unit_test_setup_teardown(memory_of_another_gpu, keep_driver, restore_driver),
        cmocka_unit_test_setup_teardown(too_many_points_for_a_small_gpu, keep_driver,
                                        restore_driver),
        cmocka_unit_test(rows_too_long_to_assemble),
        cmocka_unit_test(misaligned_complex_entries),
        cmocka_unit_test(device_batches)};
    return cmocka_run_group_tests(tests, test_context_setup, test_context_teardown);
}
