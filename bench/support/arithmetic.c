#include "support/arithmetic.h"

#include "runtime/context.h"
#include "support/timing.h"

enum { CPU_COUNT = 1 << 26, GPU_COUNT = 1 << 14, GPU_THREADS = 256 };

static const char source[] = "#include \"runtime/cuda/kernels/prelude.h\"\n"
                             "struct job { double factor; int64_t count; };\n"
                             "SATEEN_KERNEL(multiply_add, job, 256, 1) {\n"
                             "    double sums[4] = {threadIdx.x + 1.0, threadIdx.x + 2.0, "
                             "threadIdx.x + 3.0, threadIdx.x + 4.0};\n"
                             "    for (int done = 0; done < args.count; done += 256) {\n"
                             "        SATEEN_UNROLL\n"
                             "        for (int i = 0; i < 256; i++) sums[i % 4] = fma(sums[i % 4], "
                             "args.factor, args.factor);\n"
                             "    }\n"
                             "    if (sums[0] + sums[1] + sums[2] + sums[3] < 0) __trap();\n"
                             "}\n";

typedef struct {
    sateen_context *ctx;
    sateen_cuda_kernel kernel;
} machine;

static void keep_busy(void *argument)
{
    const machine *self = argument;
    if (self->ctx->cuda) {
        struct {
            double factor;
            int64_t count;
        } job = {0.7, GPU_COUNT};
        bench_check(
            sateen_cuda_launch(self->ctx->cuda, &self->kernel, self->kernel.resident_blocks, &job));
        return;
    }
#pragma omp parallel num_threads(self->ctx->threads)
    SATEEN_ISA_SELECT(self->ctx->isa, bench_multiply_add)(CPU_COUNT, 0.7);
}

double bench_multiply_add_rate(sateen_context *ctx)
{
    machine self = {.ctx = ctx};
    if (!ctx->cuda) return (double)CPU_COUNT * ctx->threads / bench_time(ctx, keep_busy, &self);
    sateen_cuda_module *module;
    bench_check(sateen_cuda_module_acquire(ctx->cuda, source, &module));
    bench_check(
        sateen_cuda_kernel_find(ctx->cuda, module, "multiply_add", GPU_THREADS, 0, &self.kernel));
    double seconds = bench_time(ctx, keep_busy, &self);
    sateen_cuda_module_release(ctx->cuda, module);
    return (double)GPU_COUNT * GPU_THREADS * self.kernel.resident_blocks / seconds;
}
