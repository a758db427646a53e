/* Products and the transposition of a matrix in the caller's layout.
 *
 * If SHAPE is defined, it lists the pads, row shift and column shift of each axis, and the other
 * macros of FIXED() repeat the arguments. Loops over slots then unroll. Without it the same sums
 * are formed in the same order. stencil_gpu.c chooses these and the other macros. */
#include "linalg/kernels/staging.cuh"

#ifdef SHAPE
#define FIXED(constant, argument) (constant)
#else
#define FIXED(constant, argument) (argument)
#endif

SATEEN_INLINE sateen_band fix_band(sateen_band band, int axis, bool transposed)
{
#ifdef SHAPE
    const int shape[SATEEN_AXES][3] = SHAPE;
    band.pads = shape[axis][0];
    band.row_shift = shape[axis][transposed ? 2 : 1];
    band.column_shift = shape[axis][transposed ? 1 : 2];
    band.before = sateen_slots_before(band.pads, band.column_shift, band.row_shift);
    band.slots = band.before + band.pads + 1;
#endif
    return band_along(band, axis);
}

/* A thread's row along one axis. Slots that do not count get offsets of 0, which can be read, so
 * that no load waits behind a branch. */
struct row_axis {
    sateen_operand_axis matrix;
    sateen_window window;
    int row;
    bool transposed;

    /* With shifts 1, the window may go on over those of the rows that follow. */
    __device__ __forceinline__ row_axis(const sateen_operand &a, int axis, bool is_transposed,
                                        const int *point, bool exists, int following_rows = 0)
        : matrix(a.axes[axis]), row(point[axis]), transposed(is_transposed)
    {
        matrix.band = fix_band(matrix.band, axis, transposed);
        matrix.stored = fix_band(matrix.stored, axis, false);
        matrix.row_stride = bytes_of(matrix.row_stride);
        matrix.slot_stride = bytes_of(matrix.slot_stride);
        sateen_band widened = matrix.band;
        widened.slots += following_rows;
        window = sateen_band_window(&widened, row);
        if (axis >= FIRST_AXIS && (!exists || window.end < window.begin)) window.end = window.begin;
    }
    __device__ __forceinline__ int slots() const
    {
        return matrix.band.slots;
    }
    /* False for all slots unless `live`. */
    __device__ __forceinline__ bool holds(int slot, bool live = true) const
    {
        return (unsigned)(slot - window.begin) < (live ? window.end - window.begin : 0U);
    }
    __device__ __forceinline__ int64_t entry(int slot, int64_t further = 0) const
    {
        int64_t offset = sateen_operand_offset(&matrix, transposed, row, slot) + further;
        return held(holds(slot) ? offset : 0);
    }
    __device__ __forceinline__ int64_t x(int slot, int64_t stride) const
    {
        int column = sateen_band_wrap(&matrix.band, window.origin + slot);
        return held((holds(slot) ? column : 0) * bytes_of(stride));
    }
};

SATEEN_INLINE void add_if(bool wanted, sateen_entry entry, sateen_entry x, bool conjugate,
                          sateen_entry *sum)
{
    if (wanted)
        *sum = sateen_entry_fma(sateen_entry_conjugate_if(conjugate, entry), x, *sum, PARTS);
}

/* If STAGED, a block first copies its rows to shared memory in the order in which they are stored.
 * Then neighbouring threads take neighbouring rows, so that they read x coalesced too. Shared
 * memory holds a barrier, an entry for each thread, and the staged rows. */
template <bool STAGED> SATEEN_INLINE void multiply(const sateen_multiply_args &args, double *shared)
{
    const sateen_operand &a = args.matrix.a;
    const sateen_product &product = args.product;
    const int rows = FIXED(PLAIN_ROWS, args.matrix.block_rows), own = threadIdx.x % rows;
    int point[SATEEN_AXES];
    bool exists = find_point(args.matrix.rows, (int64_t)blockIdx.x * rows + own, point);
    const row_axis axis0(a, 0, false, point, exists), axis1(a, 1, false, point, exists),
        axis2(a, 2, false, point, exists);
    const int groups = axis0.slots() * axis1.slots(), slots = groups * axis2.slots();

    uint64_t *barrier = (uint64_t *)shared;
    double *shares = shared + 2;
    const double *staged_row = STAGED ? stage_rows(args.matrix, rows, slots, point, exists,
                                                   shares + PLAIN_THREADS * PARTS, barrier)
                                      : nullptr;

    const int sharers = PLAIN_THREADS / rows, sharer = sharers == 1 ? 0 : threadIdx.x / rows;
    if (STAGED) finish_copies(barrier);

    sateen_entry sum = {0, 0};
    SATEEN_UNROLL
    for (int first = 0; first < groups; first += sharers) {
        unsigned group = first + sharer;
        if (first + sharers > groups && group >= groups) break;
        int d0 = group / axis1.slots(), d1 = group % axis1.slots();
        bool live = axis0.holds(d0) & axis1.holds(d1);
        const double *line = held(
            moved(product.x, axis0.x(d0, product.x_stride[0]) + axis1.x(d1, product.x_stride[1])));
        const double *entries = STAGED ? staged_row + group * axis2.slots() * PARTS
                                       : held(moved(a.data, axis0.entry(d0) + axis1.entry(d1)));
        SATEEN_UNROLL
        for (int d2 = 0; d2 < axis2.slots(); d2++) {
            sateen_entry entry = STAGED ? sateen_entry_load(entries + d2 * PARTS, PARTS)
                                        : load_at(entries, axis2.entry(d2));
            sateen_entry x = load_at(line, axis2.x(d2, product.x_stride[2]));
            add_if(axis2.holds(d2, live), entry, x, product.conjugate, &sum);
        }
    }
    sum = join_shares(sum, rows, PLAIN_THREADS, shares);
    if (exists && sharer == 0) write_row(product, point, sum);
}

SATEEN_KERNEL(multiply_staged, sateen_multiply_args, PLAIN_THREADS, PLAIN_BLOCKS)
{
    SATEEN_SHARED(double, shared);
    multiply<true>(args, shared);
}

SATEEN_KERNEL(multiply_direct, sateen_multiply_args, PLAIN_THREADS, PLAIN_BLOCKS)
{
    SATEEN_SHARED(double, shared);
    multiply<false>(args, shared);
}

/* A thread's row of the transpose, and its first slot along the last axis. Slots lie on a slant
 * across the rows, so that neighbouring threads read neighbouring entries of one stored row. */
struct transposed_share {
    int own, slot, point[SATEEN_AXES];
    bool active, exists;

    __device__ __forceinline__ transposed_share(const sateen_rows_args &args, int rows, int spread)
    {
        active = threadIdx.x < rows * spread;
        slot = spread - 1 - threadIdx.x % spread;
        own = threadIdx.x / spread;
        if (args.a.axes[2].band.rows >= spread) own = (unsigned)(own + rows * spread - slot) % rows;
        exists = find_point(args.rows, (int64_t)blockIdx.x * rows + own, point) & active;
    }
};

/* A thread sums LINES neighbouring rows along the middle axis, which read the same x and
 * neighbouring pieces of the same stored rows. */
SATEEN_KERNEL(multiply_transposed, sateen_multiply_args, THREADS, 2)
{
    SATEEN_SHARED(double, shared);
    const sateen_operand &a = args.matrix.a;
    const sateen_product &product = args.product;
    const int spread = FIXED(SPREAD, args.matrix.spread), rows = THREADS / spread;
    const transposed_share share(args.matrix, rows, spread);
    const int lines = LINES == 1 ? 1 : min(LINES, product.end[1] - share.point[1]);
    const row_axis axis0(a, 0, true, share.point, share.exists),
        axis1(a, 1, true, share.point, share.exists, lines - 1),
        axis2(a, 2, true, share.point, share.exists);
    const int64_t line_bytes = axis1.matrix.slot_stride;

    sateen_entry sums[LINES] = {};
#pragma unroll 1
    for (int d0 = 0; d0 < axis0.slots(); d0++) {
        SATEEN_UNROLL
        for (int k = 0; k < axis2.slots() / spread; k++) {
            int d2 = share.slot + k;
            bool live = axis0.holds(d0) & axis2.holds(d2);
            const double *entries = held(moved(a.data, axis0.entry(d0) + axis2.entry(d2)));
            const double *plane = held(moved(product.x, axis0.x(d0, product.x_stride[0]) +
                                                            axis2.x(d2, product.x_stride[2])));
            SATEEN_UNROLL
            for (int d1 = 0; d1 < axis1.slots() + LINES - 1; d1++) {
                const int first = LINES == 1 ? 0 : max(d1 - axis1.slots() + 1, 0);
                const double *piece = moved(entries, axis1.entry(d1, first * line_bytes));
                sateen_entry x = load_at(plane, axis1.x(d1, product.x_stride[1]));
                SATEEN_UNROLL
                for (int line = 0; line < LINES; line++)
                    if (line >= first && line <= d1)
                        add_if(axis1.holds(d1, live), load_at(piece, (line - first) * line_bytes),
                               x, product.conjugate, &sums[line]);
            }
        }
    }

    const int line_doubles = THREADS * PARTS;
    double *of_row = shared + share.own * spread * PARTS;
    if (spread > 1) {
        SATEEN_UNROLL
        for (int line = 0; line < LINES && share.active; line++)
            sateen_entry_store(of_row + line * line_doubles + share.slot * PARTS, sums[line],
                               PARTS);
        __syncthreads();
    }
    SATEEN_UNROLL
    for (int first = 0; first < LINES; first += spread) {
        const int line = first + share.slot;
        if (!share.exists || line >= lines) return;
        const double *shares = of_row + line * line_doubles;
        sateen_entry sum = spread > 1 ? sateen_entry_load(shares, PARTS) : sums[first];
        for (int slot = 1; slot < spread; slot++)
            sum = sateen_entry_add(sum, sateen_entry_load(shares + slot * PARTS, PARTS));
        const int point[] = {share.point[0], share.point[1] + line, share.point[2]};
        write_row(product, point, sum);
    }
}

static const int64_t NO_ROW = -0x7fffffffffffffffLL;

/* Writes `count` staged slots of each row, from slot `first` on. */
SATEEN_INLINE void write_slots(const sateen_transpose_args &args, const int64_t *places, int rows,
                               const double *staged, int width, int first, int count, int slots1,
                               int slots2)
{
    /* Threads form teams, each of which goes along one row at a time. */
    const int lanes = min(width, (int)WARP), teams = THREADS / lanes;
    const int team = threadIdx.x / lanes, team_lane = threadIdx.x % lanes;
    const int64_t *stride = args.target_stride;
    if (team >= teams) return;
#pragma unroll 2
    for (int row = team; row < rows; row += teams) {
        if (places[row] == NO_ROW) continue;
        double *to = args.target + places[row];
        auto entry = [&](int k) {
            return sateen_entry_conjugate_if(
                args.conjugate, sateen_entry_load(staged + (row * (width | 1) + k) * PARTS, PARTS));
        };
        if (args.dense_target) {
            to += first * PARTS;
            /* A warp's stores fill whole sectors of 32 bytes. */
            const int most_early = width > WARP ? 4 / PARTS - 1 : 0;
            const int lane = team_lane - ((uint64_t)to / bytes_of(PARTS) & most_early);
            SATEEN_UNROLL
            for (int k = 0; k < width + most_early; k += lanes)
                if ((unsigned)(k + lane) < count)
                    sateen_entry_store(to + lane * PARTS + k * PARTS, entry(k + lane), PARTS);
            continue;
        }
#pragma unroll 1
        for (unsigned slot = first + team_lane; slot < first + count; slot += lanes)
            sateen_entry_store(to + slot / (slots1 * slots2) * stride[3] +
                                   slot / slots2 % slots1 * stride[4] + slot % slots2 * stride[5],
                               entry(slot - first), PARTS);
    }
}

/* Zero unless it is wanted. `from` can be read in either case. */
SATEEN_INLINE void gather_entry(double *to, const double *from, bool wanted)
{
    const sateen_entry zero = {0, 0};
    if (!TRANSPOSE_COPIES) {
        const sateen_entry entry = load_at(from, 0);
        sateen_entry_store(to, wanted ? entry : zero, PARTS);
    } else if (!wanted) {
        sateen_entry_store(to, zero, PARTS);
    } else if (PARTS == 1) {
        sateen_start_copy(to, from);
    } else {
        sateen_start_pair_copy(to, from);
    }
}

/* Gathers some groups of a block's rows in shared memory, writes them coalesced, and repeats. */
SATEEN_KERNEL(transpose, sateen_transpose_args, THREADS, TRANSPOSE_BLOCKS)
{
    SATEEN_SHARED(double, staged);
    const sateen_operand &a = args.matrix.a;
    const int spread = FIXED(SPREAD, args.matrix.spread), rows = THREADS / spread;
    const transposed_share share(args.matrix, rows, spread);
    const row_axis axis0(a, 0, true, share.point, share.exists),
        axis1(a, 1, true, share.point, share.exists), axis2(a, 2, true, share.point, share.exists);
    const int slots1 = axis1.slots(), slots2 = axis2.slots(), groups = axis0.slots() * slots1;
    const int batch = FIXED(STAGED_GROUPS, args.matrix.staged_groups), width = batch * slots2;
    const int64_t *stride = args.target_stride;
    int64_t *places = (int64_t *)(staged + rows * (width | 1) * PARTS);
    if (share.active && share.slot == 0)
        places[share.own] = share.exists ? share.point[0] * stride[0] + share.point[1] * stride[1] +
                                               share.point[2] * stride[2]
                                         : NO_ROW;
    double *own_slots = staged + (share.own * (width | 1) + share.slot) * PARTS;

#pragma unroll 1
    for (unsigned done = 0; done < groups; done += batch) {
        if (done > 0) __syncthreads();
        if (share.active) {
            SATEEN_UNROLL
            for (int group = 0; group < batch; group++) {
                int d0 = batch % slots1 ? (done + group) / slots1 : done / slots1 + group / slots1;
                int d1 = batch % slots1 ? (done + group) % slots1 : group % slots1;
                SATEEN_UNROLL
                for (int k = 0; k < slots2 / spread; k++) {
                    int d2 = share.slot + k;
                    const double *entries = held(moved(a.data, axis0.entry(d0) + axis2.entry(d2)));
                    bool wanted = axis1.holds(d1, axis0.holds(d0) & axis2.holds(d2));
                    gather_entry(own_slots + (group * slots2 + k) * PARTS,
                                 moved(entries, axis1.entry(d1)), wanted);
                }
            }
        }
        if (TRANSPOSE_COPIES) {
            sateen_end_batch_of_copies();
            sateen_wait_for_copies<0>();
        }
        __syncthreads();
        write_slots(args, places, rows, staged, width, done * slots2,
                    min(batch, (int)(groups - done)) * slots2, slots1, slots2);
    }
}
