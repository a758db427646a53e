/* Each arithmetic operation, swept over a block. */
#include "project/cpu/block.h"
#include "runtime/simd.h"

#define LANEWISE(id, ...)                                                                \
    SATEEN_ALWAYS_INLINE sateen_vec apply_##id(sateen_vec a, sateen_vec b, sateen_vec c) \
    {                                                                                    \
        double x[SATEEN_LANES], y[SATEEN_LANES], z[SATEEN_LANES];                        \
        sateen_vec_store(x, a), sateen_vec_store(y, b), sateen_vec_store(z, c);          \
        _Pragma("omp simd") for (int i = 0; i < SATEEN_LANES; i++) x[i] =                \
            sateen_op_##id(x[i], y[i], z[i]);                                            \
        return sateen_vec_load(x);                                                       \
    }

/* glibc's libmvec, by the names that the x86-64 vector ABI gives its functions. */
#if SATEEN_LANES == 8
#define VECTOR_PREFIX "_ZGVeN8"
#else
#define VECTOR_PREFIX "_ZGVdN4"
#endif
#define DECLARE_1(function) \
    sateen_vec vector_##function(sateen_vec) __asm__(VECTOR_PREFIX "v_" #function);
#define DECLARE_2(function) \
    sateen_vec vector_##function(sateen_vec, sateen_vec) __asm__(VECTOR_PREFIX "vv_" #function);
#define FROM_LIBRARY(id, function, operands, cost)                                           \
    DECLARE_##operands(function)                                                             \
        SATEEN_ALWAYS_INLINE sateen_vec apply_##id(sateen_vec a, sateen_vec b, sateen_vec c) \
    {                                                                                        \
        (void)b, (void)c;                                                                    \
        return SATEEN_CALL_##operands(vector_##function);                                    \
    }

/* clang-format off */
SATEEN_PLAIN_OPERATIONS(LANEWISE)
#if SATEEN_LANES > 2 && __GLIBC__
SATEEN_COMMON_FUNCTIONS(FROM_LIBRARY)
#else
SATEEN_COMMON_FUNCTIONS(LANEWISE)
#endif
#if SATEEN_LANES > 2 && __GLIBC_MINOR__ >= 35
SATEEN_OTHER_FUNCTIONS(FROM_LIBRARY)
#else
SATEEN_OTHER_FUNCTIONS(LANEWISE)
#endif
/* clang-format on */

/* The library takes a hundred times longer near and past underflow, where a cold Maxwellian spends
 * most of its points. There this squares the exponential of half the argument. */
SATEEN_ALWAYS_INLINE sateen_vec exp_with_fast_underflow(sateen_vec a)
{
    sateen_vec zero = {0};
    sateen_vec_mask is_low = a < -700, vanishes = a < -746;
    if (!sateen_vec_any(is_low)) return apply_EXP(a, zero, zero);
    sateen_vec argument = sateen_vec_select(vanishes, zero, sateen_vec_select(is_low, a / 2, a));
    sateen_vec root = sateen_vec_select(vanishes, zero, apply_EXP(argument, zero, zero));
    return root * sateen_vec_select(is_low, root, sateen_vec_splat(1));
}

#define SWEEP(id, name, operands, ...)                                                       \
    static void sweep_##id(const sateen_instruction *instruction, double *values, int width) \
    {                                                                                        \
        const sateen_value *from = instruction->from;                                        \
        const sateen_vec *as = (sateen_vec *)(values + (int64_t)from[0].row * width);        \
        const sateen_vec *bs = (sateen_vec *)(values + (int64_t)from[1].row * width);        \
        const sateen_vec *cs = (sateen_vec *)(values + (int64_t)from[2].row * width);        \
        const int32_t *a_map = instruction->maps[0], *b_map = instruction->maps[1];          \
        const int32_t *c_map = instruction->maps[2];                                         \
        sateen_vec *to = (sateen_vec *)(values + (int64_t)instruction->to.row * width);      \
        int count = instruction->rows * (width / SATEEN_LANES);                              \
        for (int i = 0; i < count; i++) {                                                    \
            sateen_vec a = as[a_map[i]], b = (operands) > 1 ? bs[b_map[i]] : a;              \
            sateen_vec c = (operands) > 2 ? cs[c_map[i]] : a;                                \
            to[i] = SATEEN_OP_##id == SATEEN_OP_EXP ? exp_with_fast_underflow(a)             \
                                                    : apply_##id(a, b, c);                   \
        }                                                                                    \
    }
SATEEN_PLAIN_OPERATIONS(SWEEP)
SATEEN_LIBRARY_FUNCTIONS(SWEEP)

#define SWEEP_NAME(id, ...) sweep_##id,
sateen_sweep_table SATEEN_ISA_NAME(sateen_arithmetic) = {SATEEN_PLAIN_OPERATIONS(SWEEP_NAME)
                                                             SATEEN_LIBRARY_FUNCTIONS(SWEEP_NAME)};
