/* A vector step on the CPU. Each piece of the vectors is updated and summed while cached. */
#include "grid/share.h"
#include "linalg/krylov/solver.h"
#include "runtime/simd.h"

enum {
    LANES = SATEEN_LANES,
    VECTORS = 4,
    BLOCK = VECTORS * LANES,
    PIECE = 512,
    LEAST_SHARE = 4 * PIECE
};

typedef struct {
    const sateen_krylov_store *store;
    const sateen_krylov *state;
    const sateen_vector_step *step;
    int parts;
    int64_t share_length;
} job;

SATEEN_ALWAYS_INLINE double *vector_at(const job *work, int vector, int64_t at)
{
    return sateen_krylov_vector(work->store, work->state, vector, work->parts) + at;
}

SATEEN_ALWAYS_INLINE void run_update(const job *work, const sateen_update *update, int64_t begin,
                                     int64_t end, const int parts)
{
    const double *terms[SATEEN_MOST_TERMS + SATEEN_MAX_RESTART];
    sateen_entry factors[SATEEN_MOST_TERMS + SATEEN_MAX_RESTART];
    int count = 0;
    for (int k = 0; k < update->terms; k++) {
        terms[count] = vector_at(work, update->term[k].vector, 0);
        factors[count] = work->state->factors[update->term[k].factor];
        count += !sateen_entry_is_zero(factors[count]);
    }
    for (int j = 0; update->with_basis && j < work->state->basis_count; j++) {
        terms[count] = vector_at(work, work->store->first_basis_vector + j, 0);
        factors[count++] = work->store->work[j];
    }
    int64_t length = work->store->length;
    double *out = vector_at(work, update->out, 0);
    for (int64_t at = begin; at < end; at += BLOCK) {
        sateen_vec re[VECTORS] = {0}, im[VECTORS] = {0};
        for (int k = 0; k < count; k++) {
            sateen_vec a = sateen_vec_splat(factors[k].re), b = sateen_vec_splat(factors[k].im);
            for (int v = 0; v < VECTORS; v++) {
                sateen_vec x = sateen_vec_load(terms[k] + at + v * LANES);
                re[v] = sateen_vec_fma(a, x, re[v]);
                if (parts == 1) continue;
                sateen_vec y = sateen_vec_load(terms[k] + length + at + v * LANES);
                re[v] = sateen_vec_fma(-b, y, re[v]);
                im[v] = sateen_vec_fma(b, x, sateen_vec_fma(a, y, im[v]));
            }
        }
        for (int v = 0; v < VECTORS; v++) {
            sateen_vec_store(out + at + v * LANES, re[v]);
            if (parts == 2) sateen_vec_store(out + length + at + v * LANES, im[v]);
        }
    }
}

static double real_dot(const double *left, const double *right, int64_t count)
{
    sateen_vec sums[VECTORS] = {0};
    for (int64_t at = 0; at < count; at += BLOCK)
        for (int v = 0; v < VECTORS; v++)
            sums[v] = sateen_vec_fma(sateen_vec_load(left + at + v * LANES),
                                     sateen_vec_load(right + at + v * LANES), sums[v]);
    sateen_vec all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++) sum += all[lane];
    return sum;
}

static void run_piece(const job *work, int64_t begin, int64_t end, sateen_entry *sums)
{
    const sateen_vector_step *step = work->step;
    for (int k = 0; k < step->updates; k++)
        if (work->parts == 1)
            run_update(work, &step->update[k], begin, end, 1);
        else
            run_update(work, &step->update[k], begin, end, 2);
    int64_t length = work->store->length, count = end - begin;
    for (int k = 0; k < sateen_sum_count(step, work->state); k++) {
        const double *left = vector_at(
            work, step->with_basis ? work->store->first_basis_vector + k : step->dot[k].left,
            begin);
        const double *right = vector_at(work, step->dot[step->with_basis ? 0 : k].right, begin);
        sums[k].re += real_dot(left, right, count);
        if (work->parts == 1) continue;
        sums[k].re += real_dot(left + length, right + length, count);
        if (left != right)
            sums[k].im +=
                real_dot(left, right + length, count) - real_dot(left + length, right, count);
    }
}

static void run_shares(const void *task, int thread, int64_t begin, int64_t end)
{
    (void)thread;
    const job *work = task;
    int count = sateen_sum_count(work->step, work->state);
    for (int64_t share = begin; share < end; share++) {
        sateen_entry sums[SATEEN_MOST_SUMS];
        memset(sums, 0, count * sizeof *sums);
        int64_t last = sateen_min((share + 1) * work->share_length, work->store->length);
        for (int64_t at = share * work->share_length; at < last; at += PIECE)
            run_piece(work, at, sateen_min(at + PIECE, last), sums);
        memcpy(work->store->partials + share * count, sums, count * sizeof *sums);
    }
}

void SATEEN_ISA_NAME(sateen_vector_step_cpu)(const sateen_krylov_store *store,
                                             const sateen_krylov *state,
                                             const sateen_vector_step *step, int parts, int threads)
{
    job work = {store, state, step, parts,
                sateen_round_up(sateen_ceil_div(store->length, SATEEN_MOST_SHARES), LEAST_SHARE)};
    int64_t shares = sateen_ceil_div(store->length, work.share_length);
    int count = sateen_sum_count(step, state);
    sateen_share(sateen_threads_for(threads, store->length * parts * (step->updates + count)),
                 shares, run_shares, &work);
    for (int k = 0; k < count; k++) {
        store->sums[k] = store->partials[k];
        for (int64_t share = 1; share < shares; share++)
            store->sums[k] = sateen_entry_add(store->sums[k], store->partials[share * count + k]);
    }
}
