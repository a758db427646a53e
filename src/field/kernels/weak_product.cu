/* Products of configuration fields, through the Gauss points. A block takes PRODUCT_ITEMS
 * expansions. A thread takes the plane through one point of the first direction, in registers.
 *
 * The source defines SIDE, POINTS and the tables to_points and to_modes of sateen_line_algebra, and
 * mode_at, which gives the mode, or -1, at each place in the cube of degrees. */
#include "field/kernels/weak_tile.cuh"

/* A direction that the basis lacks has one degree and one point. */
enum { SIDE_1 = CDIM > 1 ? SIDE : 1, POINTS_1 = CDIM > 1 ? POINTS : 1 };
enum { SIDE_2 = CDIM > 2 ? SIDE : 1, POINTS_2 = CDIM > 2 ? POINTS : 1 };
enum { PLANE = SIDE_1 * SIDE_2 };

SATEEN_INLINE double value_at(int direction, int point, int degree)
{
    return direction < CDIM ? to_points[point * SIDE + degree] : 1.0;
}

SATEEN_INLINE double weight_at(int direction, int point, int degree)
{
    return direction < CDIM ? to_modes[degree * POINTS + point] : 1.0;
}

/* Starts a sum with its first term, which saves an addition. */
SATEEN_INLINE void accumulate(bool is_first, double a, double b, double *sum)
{
    *sum = is_first ? a * b : fma(a, b, *sum);
}

SATEEN_INLINE void cut_plane(const double *expansion, int point, double *plane)
{
    SATEEN_UNROLL
    for (int place = 0; place < SIDE * PLANE; place++)
        if (mode_at[place] >= 0)
            accumulate(place < PLANE, value_at(0, point, place / PLANE), expansion[mode_at[place]],
                       &plane[place % PLANE]);
}

SATEEN_INLINE void cut_line(const double *plane, int point, double *line)
{
    SATEEN_UNROLL
    for (int place = 0; place < PLANE; place++)
        if (mode_at[place] >= 0)
            accumulate(place < SIDE_2, value_at(1, point, place / SIDE_2), plane[place],
                       &line[place % SIDE_2]);
}

SATEEN_INLINE void multiply_lines(const double *a, const double *b, double *out)
{
    SATEEN_UNROLL
    for (int point = 0; point < POINTS_2; point++) {
        double left = 0.0, right = 0.0;
        SATEEN_UNROLL
        for (int e = 0; e < SIDE_2; e++) {
            accumulate(e == 0, value_at(2, point, e), a[e], &left);
            accumulate(e == 0, value_at(2, point, e), b[e], &right);
        }
        SATEEN_UNROLL
        for (int e = 0; e < SIDE_2; e++)
            accumulate(point == 0, weight_at(2, point, e), left * right, &out[e]);
    }
}

SATEEN_INLINE void multiply_planes(const double *a, const double *b, double *out)
{
    SATEEN_UNROLL
    for (int point = 0; point < POINTS_1; point++) {
        double left[SIDE_2] = {}, right[SIDE_2] = {}, line[SIDE_2] = {};
        cut_line(a, point, left);
        cut_line(b, point, right);
        multiply_lines(left, right, line);
        SATEEN_UNROLL
        for (int place = 0; place < PLANE; place++)
            accumulate(point == 0, weight_at(1, point, place / SIDE_2), line[place % SIDE_2],
                       &out[place]);
    }
}

struct product_memory : weak_tile<PRODUCT_ITEMS, PRODUCT_ITEMS * POINTS> {
    double planes[POINTS][PLANE][PRODUCT_ITEMS];
};

/* Sums over the planes, for the modes that have one place in them. */
SATEEN_INLINE void join_planes(product_memory *block, int item, int place)
{
    double values[POINTS];
    SATEEN_UNROLL
    for (int point = 0; point < POINTS; point++) values[point] = block->planes[point][place][item];
    SATEEN_UNROLL
    for (int e = 0; e < SIDE; e++) {
        if (mode_at[e * PLANE + place] < 0) continue;
        double sum = 0.0;
        SATEEN_UNROLL
        for (int point = 0; point < POINTS; point++)
            accumulate(point == 0, weight_at(0, point, e), values[point], &sum);
        block->fields[item][mode_at[e * PLANE + place]] = sum;
    }
}

SATEEN_KERNEL(multiply, sateen_weak_job, PRODUCT_ITEMS *POINTS, 1)
{
    SATEEN_SHARED(product_memory, block);
    int item = threadIdx.x % PRODUCT_ITEMS, point = threadIdx.x / PRODUCT_ITEMS;
    if (point == 0) {
        int64_t number = (int64_t)blockIdx.x * PRODUCT_ITEMS + item;
        block->locate(&args, item, number / args.components, number % args.components);
    }
    __syncthreads();
    block->start_loading_factors();
    block->load_fields(0);

    double factor[PLANE] = {}, field[PLANE] = {}, product[PLANE] = {};
    cut_plane(block->factors[item], point, factor);
    cut_plane(block->fields[item], point, field);
    multiply_planes(factor, field, product);
    SATEEN_UNROLL
    for (int place = 0; place < PLANE; place++)
        if (mode_at[place] >= 0) block->planes[point][place][item] = product[place];
    __syncthreads();
    SATEEN_UNROLL
    for (int place = 0; place < PLANE; place++)
        if (mode_at[place] >= 0 && place % POINTS == point) join_planes(block, item, place);
    block->store_fields(0);
}
