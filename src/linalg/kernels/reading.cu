/* Surveying, checking and packing a matrix with entries of PARTS doubles. FOLDED says whether
 * any entry is a sum of slots.
 *
 * A block keeps to one chunk of the strands, and goes through tiles of cells. Threads read the
 * caller's array in its own order, and shared memory turns that into the order of the cells. */
#include "linalg/kernels/reading.h"

enum { THREADS = SATEEN_BAND_THREADS, BATCH = SATEEN_READING_BATCH, WARP = 32 };

/* A block's tile. Shared memory holds its cells, the offsets of their first stored rows, and then
 * the entries of each strand. */
struct tile {
    const sateen_reading_args &args;
    int4 *cells;
    int64_t *offsets;
    int first_strand, strands;
    int64_t first; /* The number of its first cell. */

    __device__ __forceinline__ tile(const sateen_reading_args &given, int4 *shared)
        : args(given), cells(shared), offsets((int64_t *)(shared + given.tile_cells))
    {
        first_strand = blockIdx.x % args.chunks * args.chunk_strands;
        strands = min(args.chunk_strands, args.strand_count - first_strand);
        first = (int64_t)(blockIdx.x / args.chunks) * args.tile_gap;
    }
    __device__ __forceinline__ bool exists() const
    {
        return first < args.cells.count;
    }
    __device__ __forceinline__ void advance()
    {
        first += args.tile_step;
    }
    /* Places past the last cell get one that no strand has. A barrier must follow. */
    __device__ __forceinline__ void list_cells() const
    {
        for (int place = threadIdx.x; place < args.tile_cells; place += THREADS) {
            int *cell = (int *)&cells[place];
            sateen_reading_cell(&args, first + place, cell);
            if (first + place >= args.cells.count) cell[args.order[0]] = args.cells.end[0];
            offsets[place] = sateen_cell_offset(&args.transpose, cell);
        }
    }
    __device__ __forceinline__ double *entry(int strand, int place) const
    {
        double *entries = (double *)(offsets + args.tile_cells);
        return entries + (strand * sateen_reading_pitch(args.tile_cells) + place) * PARTS;
    }
};

/* A thread's strand in its block's chunk, and its rank among that strand's threads. */
struct share {
    int strand, rank;
    bool active;
    const sateen_strand *description;
    int begin[SATEEN_AXES], end[SATEEN_AXES];

    __device__ __forceinline__ explicit share(const tile &block)
    {
        const sateen_reading_args &args = block.args;
        const int fastest = args.across_rows ? args.strand_threads : args.chunk_strands;
        strand = args.across_rows ? threadIdx.x / fastest : threadIdx.x % fastest;
        rank = args.across_rows ? threadIdx.x % fastest : threadIdx.x / fastest;
        active = strand < block.strands && rank < args.strand_threads;
        description = args.strands + block.first_strand + (active ? strand : 0);
        SATEEN_UNROLL
        for (int axis = 0; axis < SATEEN_AXES; axis++) {
            begin[axis] = description->begin[axis];
            end[axis] = description->end[axis];
        }
    }
};

/* A thread's way through a source. Along an axis that wraps, a GPU has no cells but the owned ones,
 * so the stored rows wrap at most once. */
struct reader {
    const sateen_source *source;
    const double *start; /* For cell 0. */
    int wrapping_cell[SATEEN_AXES];
    int first_place; /* It lies on a slant, so that neighbouring threads read one stored row. */
    int slots;       /* In a sum. */

    __device__ __forceinline__ reader(const sateen_reading_args &args, const share &thread,
                                      const sateen_source *given)
        : source(given), slots(sateen_source_slots(given))
    {
        const int origin[SATEEN_AXES] = {};
        start = args.transpose.data + sateen_source_offset(&args.transpose, source, origin);
        SATEEN_UNROLL
        for (int axis = 0; axis < SATEEN_AXES; axis++)
            wrapping_cell[axis] = sateen_cells_before_wrap(&args.transpose, source, origin, axis);
        const int axis = args.order[2], shift = args.transpose.axes[axis].stored.row_shift;
        const int slant = args.across_rows ? 0 : sateen_floor_div(source->row[axis], shift);
        first_place = ((thread.rank - slant) % args.tile_cells + args.tile_cells) % args.tile_cells;
    }
    __device__ __forceinline__ int place(const sateen_reading_args &args, int k) const
    {
        const int unwrapped = first_place + k * args.strand_threads;
        return unwrapped < args.tile_cells ? unwrapped : unwrapped - args.tile_cells;
    }
    /* NULL if the strand has no entry there. */
    __device__ __forceinline__ const double *locate(const tile &block, const share &thread,
                                                    int at) const
    {
        const int4 listed = block.cells[at];
        const int cell[] = {listed.x, listed.y, listed.z};
        int64_t offset = block.offsets[at];
        bool exists = true;
        SATEEN_UNROLL
        for (int axis = 0; axis < SATEEN_AXES; axis++) {
            exists &= (cell[axis] >= thread.begin[axis]) & (cell[axis] < thread.end[axis]);
            if (cell[axis] >= wrapping_cell[axis]) offset -= block.args.period_offset[axis];
        }
        return exists ? start + offset : nullptr;
    }
    /* The entries at the thread's places, with zeros where the strand has none. */
    __device__ __forceinline__ void read(const tile &block, const share &thread,
                                         const int64_t *step, sateen_entry *entries) const
    {
        const double *from[BATCH];
        SATEEN_UNROLL
        for (int k = 0; k < BATCH; k++) {
            from[k] = locate(block, thread, place(block.args, k));
            entries[k] =
                from[k] ? sateen_entry_load_constant(from[k], PARTS) : sateen_entry_make(0, 0);
        }
#if FOLDED
        SATEEN_ROLLED
        for (int slot = 1; slot < slots; slot++) {
            const int64_t offset = sateen_source_slot_offset(source, step, slot);
            SATEEN_UNROLL
            for (int k = 0; k < BATCH; k++)
                entries[k] = sateen_entry_add(
                    entries[k], from[k] ? sateen_entry_load_constant(from[k] + offset, PARTS)
                                        : sateen_entry_make(0, 0));
        }
#endif
    }
    __device__ __forceinline__ void stage(const tile &block, const share &thread) const
    {
        sateen_entry entries[BATCH];
        read(block, thread, block.args.own_step, entries);
        SATEEN_UNROLL
        for (int k = 0; k < BATCH; k++)
            sateen_entry_store(block.entry(thread.strand, place(block.args, k)), entries[k], PARTS);
    }
};

/* A block ends as soon as all its strands are known to be used. */
SATEEN_KERNEL(survey, sateen_reading_args, THREADS, 5 - PARTS)
{
    SATEEN_SHARED(int4, shared);
    tile block(args, shared);
    const share thread(block);
    const reader own(args, thread, &thread.description->own);
    int64_t *used = args.used + thread.description->target;
    const bool searches = thread.active && !sateen_strand_is_empty(thread.description);
    for (; block.exists(); block.advance()) {
        const bool wanted = searches && !__ldcg(used);
        if (!__syncthreads_or(wanted)) return;
        block.list_cells();
        __syncthreads();
        if (!wanted) continue;
        sateen_entry entries[BATCH];
        own.read(block, thread, args.own_step, entries);
        bool found = false;
        SATEEN_UNROLL
        for (int k = 0; k < BATCH; k++) found |= !sateen_entry_is_zero(entries[k]);
        if (found) *used = 1;
    }
}

SATEEN_KERNEL(check, sateen_reading_args, THREADS, 2)
{
    SATEEN_SHARED(int4, shared);
    tile block(args, shared);
    const share thread(block);
    const reader own(args, thread, &thread.description->own);
    const reader mirror(args, thread, &thread.description->mirror);
    for (bool failed = false; block.exists(); block.advance()) {
        block.list_cells();
        if (__syncthreads_or(failed)) return;
        sateen_entry mirrors[BATCH];
        if (thread.active) {
            mirror.read(block, thread, args.mirror_step, mirrors);
            own.stage(block, thread);
        }
        __syncthreads();
        if (!thread.active) continue;
        unsigned doubtful = 0;
        SATEEN_UNROLL
        for (int k = 0; k < BATCH; k++) {
            double *staged = block.entry(thread.strand, mirror.place(args, k));
            mirrors[k] = sateen_entry_conjugate_if(args.conjugate, mirrors[k]);
            const sateen_entry entry = sateen_entry_load(staged, PARTS);
            doubtful |= !sateen_entries_agree(entry, mirrors[k], args.tolerance) << k;
        }
        for (; doubtful && !failed; doubtful &= doubtful - 1) {
            const int k = __ffs(doubtful) - 1, place = mirror.place(args, k);
            sateen_entry other = mirrors[0];
            SATEEN_UNROLL
            for (int i = 1; i < BATCH; i++)
                if (i == k) other = mirrors[i];
            failed = !sateen_gap_is_tolerable(
                &args, thread.description, block.first + place,
                sateen_entry_load(block.entry(thread.strand, place), PARTS), other);
            if (failed) *args.fault = sateen_fault(&args, thread.description, block.first + place);
        }
    }
}

/* Each strand is one array of all cells. A team of threads writes one at a time. */
SATEEN_KERNEL(pack, sateen_reading_args, THREADS, 5 - PARTS)
{
    SATEEN_SHARED(int4, shared);
    tile block(args, shared);
    const share thread(block);
    const reader own(args, thread, &thread.description->own);
    const int lanes = max(args.strand_threads, (int)WARP), teams = THREADS / lanes;
    const int team = threadIdx.x / lanes, lane = threadIdx.x % lanes;
    for (; block.exists(); block.advance()) {
        block.list_cells();
        __syncthreads();
        if (thread.active) own.stage(block, thread);
        __syncthreads();
        const int places = (int)min((int64_t)args.tile_cells, args.cells.count - block.first);
        for (int strand = team; strand < block.strands && team < teams; strand += teams) {
            double *to = args.storage + block.first * PARTS +
                         __ldg(&args.strands[block.first_strand + strand].target);
            SATEEN_ROLLED
            for (int place = lane; place < places; place += lanes) {
                const sateen_entry entry = sateen_entry_load(block.entry(strand, place), PARTS);
                sateen_entry_store(to + place * PARTS,
                                   sateen_entry_conjugate_if(args.conjugate, entry), PARTS);
            }
        }
    }
}
