/* Elementary functions alone, on values that never leave the registers or the first-level cache.
 * Their time at its points is the limit of a projection whose formula does not split. */
#include <stdio.h>

#include "project/cpu/block.h"
#include "runtime/context.h"
#include "support/timing.h"

enum { VALUES = 1024, CPU_ROUNDS = 1000, GPU_ROUNDS = 512, GPU_THREADS = 256, GPU_WAVES = 4 };

typedef struct {
    sateen_context *ctx;
    sateen_op op;
    sateen_cuda_kernel kernel;
} subject;

static void sweep_on_threads(void *argument)
{
    const subject *s = argument;
    sateen_sweep_function *sweep = (*SATEEN_ISA_SELECT(s->ctx->isa, sateen_arithmetic))[s->op];
#pragma omp parallel num_threads(s->ctx->threads)
    {
        alignas(64) double values[2 * VALUES];
        int32_t identity[VALUES];
        for (int i = 0; i < VALUES; i++) {
            values[i] = 2.0 * i / VALUES;
            identity[i] = i;
        }
        sateen_instruction instruction = {.rows = 1, .to.row = 1, .maps = {identity}};
        for (int round = 0; round < CPU_ROUNDS; round++) sweep(&instruction, values, VALUES);
    }
}

static void launch(void *argument)
{
    const subject *s = argument;
    double *never_written = NULL;
    bench_check(sateen_cuda_launch(s->ctx->cuda, &s->kernel,
                                   (int64_t)GPU_WAVES * s->kernel.resident_blocks, &never_written));
}

static double seconds_on_gpu(subject *s)
{
    char source[512];
    snprintf(source, sizeof source,
             "#include \"function/kernels/operations.h\"\n"
             "struct result { double *sum; };\n"
             "SATEEN_KERNEL(sum_values, result, %d, 1) {\n"
             "double x = threadIdx.x * 0x1p-8, sum = 0;\n"
             "_Pragma(\"unroll 8\") for (int i = 0; i < %d; i++, x += 0x1p-9)\n"
             "sum += sateen_op_%s(x, 0, 0);\n"
             "if (sum < 0) *args.sum = sum;\n}\n",
             GPU_THREADS, GPU_ROUNDS, sateen_operations[s->op].id);
    sateen_cuda *cuda = s->ctx->cuda;
    sateen_cuda_module *module;
    bench_check(sateen_cuda_module_acquire(cuda, source, &module));
    bench_check(sateen_cuda_kernel_find(cuda, module, "sum_values", GPU_THREADS, 0, &s->kernel));
    double values = (double)GPU_WAVES * s->kernel.resident_blocks * GPU_THREADS * GPU_ROUNDS;
    double seconds = bench_time(s->ctx, launch, s) / values;
    sateen_cuda_module_release(cuda, module);
    return seconds;
}

static double seconds_on_cpu(subject *s)
{
    return bench_time(s->ctx, sweep_on_threads, s) /
           ((double)s->ctx->threads * CPU_ROUNDS * VALUES);
}

int main(int argc, char **argv)
{
    static const sateen_op ops[] = {SATEEN_OP_SQRT, SATEEN_OP_EXP, SATEEN_OP_TANH, SATEEN_OP_SIN};
    bench_setup setup = bench_start(argc, argv);
    printf("%-8s %24s\n", "", "ms for a billion values");
    for (size_t i = 0; i < SATEEN_LENGTH(ops); i++) {
        subject s = {.ctx = setup.ctx, .op = ops[i]};
        const char *name = sateen_operations[s.op].name;
        if (!bench_selected(&setup, name)) continue;
        printf("%-8s %24.2f\n", name,
               1e12 * (setup.ctx->cuda ? seconds_on_gpu(&s) : seconds_on_cpu(&s)));
    }
    sateen_context_destroy(setup.ctx);
    return 0;
}
