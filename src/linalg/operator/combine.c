/* Operators of operators: blocks, sums, products and transposes. */
#include <stdio.h>
#include <string.h>

#include "linalg/operator/node.h"
#include "runtime/integer.h"

enum { NAME_BYTES = 64 };

static sateen_comm *first_comm(int count, sateen_operator *const *operators)
{
    for (int k = 0; operators && k < count; k++)
        if (operators[k]) return sateen_operator_comm(operators[k]);
    return NULL;
}

static sateen_status check_list(int count, sateen_operator *const *operators, const char *name)
{
    if (count < 1) return sateen_fail(SATEEN_INVALID, "count is %d: it must be positive", count);
    for (int k = 0; k < count; k++)
        if (!operators || !operators[k])
            return sateen_fail(SATEEN_INVALID, "%s %d is NULL", name, k);
    return SATEEN_OK;
}

static void destroy_all(int count, sateen_operator **operators)
{
    for (int k = 0; k < count; k++) sateen_operator_destroy(operators[k]);
}

/* Blocks. */

typedef struct {
    int rows, columns;
    /* Where each row and column starts in the flat lists, and then their lengths. */
    int row_starts[SATEEN_MOST_BLOCKS + 1], column_starts[SATEEN_MOST_BLOCKS + 1];
} block_layout;

static void add_block_steps(sateen_operator *a, const sateen_product_request *request)
{
    const block_layout *layout = a->self;
    bool transposed = request->flags & SATEEN_TRANSPOSE;
    for (int k = 0; k < a->operand_count; k++) {
        if (!a->operands[k]) continue;
        int row = layout->row_starts[k / layout->columns];
        int column = layout->column_starts[k % layout->columns];
        sateen_product_request part = *request;
        part.x += transposed ? row : column;
        part.y += transposed ? column : row;
        a->operands[k]->type->add_steps(a->operands[k], &part);
    }
}

static bool has_square_diagonal_blocks(const sateen_operator *a)
{
    const block_layout *layout = a->self;
    return layout->rows == layout->columns &&
           memcmp(layout->row_starts, layout->column_starts, sizeof layout->row_starts) == 0;
}

static bool is_block_diagonal(const sateen_operator *a)
{
    const block_layout *layout = a->self;
    for (int k = 0; k < a->operand_count; k++)
        if ((a->operands[k] != NULL) != (k / layout->columns == k % layout->columns)) return false;
    return has_square_diagonal_blocks(a);
}

static sateen_status invert_blocks(sateen_operator *a, const unsigned *faces, sateen_operator **out)
{
    const block_layout *layout = a->self;
    if (!is_block_diagonal(a))
        return sateen_fail(SATEEN_INVALID, "a block operator has a direct inverse only if all its "
                                           "blocks are on the diagonal");
    sateen_arena arena = {0};
    sateen_operator **blocks = NULL;
    sateen_status status = sateen_comm_agree(
        sateen_operator_comm(a),
        sateen_arena_alloc(&arena, a->operand_count, sizeof(sateen_operator *), &blocks));
    for (int row = 0; status == SATEEN_OK && row < layout->rows; row++) {
        int k = row * (layout->columns + 1);
        status =
            sateen_operator_invert(a->operands[k], faces + layout->row_starts[row], &blocks[k]);
        if (status != SATEEN_OK)
            sateen_set_error("block (%d, %d): %s", row, row, sateen_last_error());
    }
    if (status == SATEEN_OK)
        status = sateen_operator_blocks(layout->rows, layout->rows, blocks, out);
    if (blocks) destroy_all(a->operand_count, blocks);
    sateen_arena_free(&arena);
    return status;
}

static sateen_status write_block_diagonal(sateen_operator *a, sateen_vector *const *out)
{
    const block_layout *layout = a->self;
    if (!has_square_diagonal_blocks(a)) return sateen_operator_probe_diagonal(a, out);
    for (int row = 0; row < layout->rows; row++) {
        sateen_operator *block = a->operands[row * (layout->columns + 1)];
        if (block) SATEEN_TRY(sateen_operator_write_diagonal(block, out + layout->row_starts[row]));
        for (int k = layout->row_starts[row]; !block && k < layout->row_starts[row + 1]; k++)
            SATEEN_TRY(sateen_view_zero(out[k]->space->tools, &out[k]->owned));
    }
    return SATEEN_OK;
}

static const sateen_operator_type block_type = {"blocks", add_block_steps, NULL, invert_blocks,
                                                write_block_diagonal};

/* Lists the codomains of the rows, or if `flags` transposes, the domains of the columns. */
static sateen_status list_spaces(const block_layout *layout, sateen_operator *const *blocks,
                                 unsigned flags, int *starts, sateen_space **spaces)
{
    const char *line = flags ? "column" : "row", *side = flags ? "domain" : "codomain";
    for (int i = 0; i < (flags ? layout->columns : layout->rows); i++) {
        sateen_spaces first = {0};
        char names[2][NAME_BYTES];
        for (int j = 0; j < (flags ? layout->rows : layout->columns); j++) {
            int row = flags ? j : i, column = flags ? i : j;
            const sateen_operator *block = blocks[row * layout->columns + column];
            if (!block) continue;
            snprintf(names[first.count > 0], NAME_BYTES, "the %s of block (%d, %d)", side, row,
                     column);
            sateen_spaces own = sateen_operator_output(block, flags);
            if (first.count) SATEEN_TRY(sateen_spaces_check_same(own, names[1], first, names[0]));
            first = first.count ? first : own;
        }
        if (first.count == 0)
            return sateen_fail(SATEEN_INVALID,
                               "%s %d has no block, so its space is unknown: give "
                               "it a zero operator",
                               line, i);
        starts[i + 1] = starts[i] + first.count;
        if (starts[i + 1] > SATEEN_MOST_BLOCKS)
            return sateen_fail(SATEEN_INVALID, "the %s has more than %d blocks", side,
                               SATEEN_MOST_BLOCKS);
        for (int k = 0; k < first.count; k++) spaces[starts[i] + k] = first.spaces[k];
    }
    return SATEEN_OK;
}

/* Masks on a diagonal are one mask, which products absorb. */
static sateen_status note_block_masks(sateen_operator *a)
{
    const block_layout *layout = a->self;
    if (!is_block_diagonal(a)) return SATEEN_OK;
    unsigned *faces;
    SATEEN_TRY(sateen_arena_array(&a->arena, a->info.domain.count, &faces));
    for (int row = 0; row < layout->rows; row++) {
        const sateen_operator *block = a->operands[row * (layout->columns + 1)];
        if (!block->faces) return SATEEN_OK;
        memcpy(faces + layout->row_starts[row], block->faces,
               block->info.domain.count * sizeof *faces);
    }
    a->faces = faces;
    return SATEEN_OK;
}

static sateen_status make_blocks(block_layout layout, sateen_operator *const *blocks,
                                 sateen_operator **a)
{
    sateen_space *domain[SATEEN_MOST_BLOCKS], *codomain[SATEEN_MOST_BLOCKS];
    SATEEN_TRY(list_spaces(&layout, blocks, 0, layout.row_starts, codomain));
    SATEEN_TRY(list_spaces(&layout, blocks, SATEEN_TRANSPOSE, layout.column_starts, domain));
    SATEEN_TRY(sateen_operator_start(&block_type, sizeof layout,
                                     (sateen_spaces){layout.column_starts[layout.columns], domain},
                                     (sateen_spaces){layout.row_starts[layout.rows], codomain}, a));
    *(block_layout *)(*a)->self = layout;
    SATEEN_TRY(sateen_operator_adopt(*a, layout.rows * layout.columns, blocks));
    return note_block_masks(*a);
}

sateen_status sateen_operator_blocks(int rows, int columns, sateen_operator *const *blocks,
                                     sateen_operator **out)
{
    if (out) *out = NULL;
    if (!blocks) return sateen_fail(SATEEN_INVALID, "blocks is NULL");
    if (rows < 1 || columns < 1 || rows > SATEEN_MOST_BLOCKS || columns > SATEEN_MOST_BLOCKS)
        return sateen_fail(SATEEN_INVALID, "there are %d by %d blocks, but each must be 1 to %d",
                           rows, columns, SATEEN_MOST_BLOCKS);
    sateen_operator *a = NULL;
    sateen_status status =
        make_blocks((block_layout){.rows = rows, .columns = columns}, blocks, &a);
    return sateen_operator_deliver(first_comm(rows * columns, blocks), status, a, out);
}

/* Sums. `self` holds the factors. */

static void add_sum_steps(sateen_operator *a, const sateen_product_request *request)
{
    const double complex *factors = a->self;
    for (int k = 0; k < a->operand_count; k++) {
        sateen_product_request term = *request;
        term.factor *= request->flags & SATEEN_CONJUGATE ? conj(factors[k]) : factors[k];
        if (term.factor != 0) a->operands[k]->type->add_steps(a->operands[k], &term);
    }
}

static sateen_status invert_sum(sateen_operator *a, const unsigned *faces, sateen_operator **out)
{
    double complex factor = *(const double complex *)a->self;
    if (a->operand_count > 1 || factor == 0)
        return sateen_fail(SATEEN_INVALID, "a %s has no direct inverse",
                           a->operand_count > 1 ? "sum" : "multiple by zero");
    sateen_operator *inverse;
    SATEEN_TRY(sateen_operator_invert(a->operands[0], faces, &inverse));
    sateen_status status =
        sateen_operator_scale((sateen_scalar){creal(1 / factor), cimag(1 / factor)}, inverse, out);
    sateen_operator_destroy(inverse);
    return status;
}

static const sateen_operator_type sum_type = {"sum", add_sum_steps, NULL, invert_sum,
                                              sateen_operator_write_sum_diagonal};

static sateen_status make_sum(int count, const sateen_scalar *factors,
                              sateen_operator *const *terms, sateen_operator **a)
{
    SATEEN_TRY(check_list(count, terms, "term"));
    const sateen_operator_info *first = &terms[0]->info;
    SATEEN_TRY(sateen_operator_start(&sum_type, count * sizeof(double complex), first->domain,
                                     first->codomain, a));
    for (int k = 0; k < count; k++) {
        const sateen_operator_info *term = &terms[k]->info;
        sateen_scalar factor = factors ? factors[k] : SATEEN_SCALAR(1);
        sateen_status status =
            sateen_spaces_check_same(term->domain, "its domain", first->domain, "that of term 0");
        if (status == SATEEN_OK)
            status = sateen_spaces_check_same(term->codomain, "its codomain", first->codomain,
                                              "that of term 0");
        if (status == SATEEN_OK)
            status = sateen_space_check_scalar(first->domain.spaces[0], factor, "its factor");
        if (status == SATEEN_OK && !(isfinite(factor.re) && isfinite(factor.im)))
            status = sateen_fail(SATEEN_INVALID, "its factor is not finite");
        if (status != SATEEN_OK) return sateen_fail(status, "term %d: %s", k, sateen_last_error());
        ((double complex *)(*a)->self)[k] = factor.re + factor.im * I;
        sateen_checksum_add((*a)->checksums, k, factor.re + factor.im * I);
    }
    if (count == 1) (*a)->info.kind = "multiple";
    return sateen_operator_adopt(*a, count, terms);
}

sateen_status sateen_operator_sum(int count, const sateen_scalar *factors,
                                  sateen_operator *const *terms, sateen_operator **out)
{
    sateen_operator *a = NULL;
    sateen_status status = make_sum(count, factors, terms, &a);
    return sateen_operator_deliver(first_comm(count, terms), status, a, out);
}

sateen_status sateen_operator_scale(sateen_scalar factor, sateen_operator *a, sateen_operator **out)
{
    return sateen_operator_sum(1, &factor, &a, out);
}

/* Products. Masks add no step: they become faces of their neighbours' operands. */

static sateen_operator *applied(const sateen_operator *a, unsigned flags, int position)
{
    return a->operands[flags & SATEEN_TRANSPOSE ? position : a->operand_count - 1 - position];
}

/* Joins the masks from a position on to the operands, and gives the position after them. */
static int absorb_masks(const sateen_operator *a, unsigned flags, int position,
                        sateen_masked *operands)
{
    for (; position < a->operand_count && applied(a, flags, position)->faces; position++) {
        const sateen_operator *mask = applied(a, flags, position);
        for (int k = 0; k < mask->info.domain.count; k++) operands[k].faces |= mask->faces[k];
    }
    return position;
}

static void add_product_steps(sateen_operator *a, const sateen_product_request *request)
{
    unsigned flags = request->flags;
    sateen_masked x[SATEEN_MOST_BLOCKS], y[SATEEN_MOST_BLOCKS];
    memcpy(x, request->x, sateen_operator_input(a, flags).count * sizeof *x);
    int position = (int)sateen_min(absorb_masks(a, flags, 0, x), a->operand_count - 1);
    while (position < a->operand_count) {
        sateen_operator *factor = applied(a, flags, position);
        sateen_spaces spaces = sateen_operator_output(factor, flags);
        memset(y, 0, sizeof y);
        position = absorb_masks(a, flags, position + 1, y);
        bool is_last = position == a->operand_count;
        for (int k = 0; k < spaces.count; k++) {
            y[k].faces |= is_last ? request->y[k].faces : 0;
            y[k].array = is_last ? request->y[k].array
                                 : sateen_program_add_array(
                                       request->program, SATEEN_ARRAY_TEMPORARY, spaces.spaces[k]);
        }
        factor->type->add_steps(factor,
                                &(sateen_product_request){request->program, flags,
                                                          is_last ? request->factor : 1, x, y});
        memcpy(x, y, sizeof x);
    }
}

/* The one factor that is no mask, with the faces of the others joined to `faces`, or NULL. */
static sateen_operator *between_masks(const sateen_operator *a, unsigned *faces)
{
    sateen_operator *core = a->operands[0];
    for (int k = 1; k < a->operand_count; k++) {
        if (a->operands[k]->faces) continue;
        if (!core->faces) return NULL;
        core = a->operands[k];
    }
    for (int k = 0; k < a->operand_count; k++)
        for (int block = 0; a->operands[k]->faces && block < a->info.domain.count; block++)
            faces[block] |= a->operands[k]->faces[block];
    return core;
}

static bool masks_any(const unsigned *faces, int blocks)
{
    for (int k = 0; faces && k < blocks; k++)
        if (faces[k]) return true;
    return false;
}

static sateen_status invert_product(sateen_operator *a, const unsigned *given,
                                    sateen_operator **out)
{
    unsigned faces[SATEEN_MOST_BLOCKS] = {0};
    memcpy(faces, given, a->info.domain.count * sizeof *faces);
    sateen_operator *core = between_masks(a, faces);
    if (core) return sateen_operator_invert(core, faces, out);
    bool has_masks = masks_any(faces, a->info.domain.count);
    for (int k = 0; k < a->operand_count; k++)
        has_masks |= masks_any(a->operands[k]->faces, a->operands[k]->info.domain.count);
    if (has_masks)
        return sateen_fail(SATEEN_INVALID, "a product with masks has a direct inverse only if it "
                                           "has one other factor");
    sateen_operator *pair[2] = {NULL, NULL};
    sateen_status status = sateen_operator_invert(a->operands[0], faces, &pair[1]);
    for (int k = 1; status == SATEEN_OK && k < a->operand_count; k++) {
        sateen_operator *product = NULL;
        status = sateen_operator_invert(a->operands[k], faces, &pair[0]);
        if (status == SATEEN_OK) status = sateen_operator_compose(2, pair, &product);
        destroy_all(2, pair);
        pair[1] = product;
    }
    *out = pair[1];
    return status;
}

static sateen_status write_product_diagonal(sateen_operator *a, sateen_vector *const *out)
{
    unsigned faces[SATEEN_MOST_BLOCKS] = {0};
    sateen_operator *core = between_masks(a, faces);
    if (!core) return sateen_operator_probe_diagonal(a, out);
    SATEEN_TRY(sateen_operator_write_diagonal(core, out));
    for (int k = 0; k < a->info.domain.count; k++)
        for (int face = 0; face < 2 * SATEEN_AXES; face++) {
            const sateen_axis *axis = &out[k]->space->axes[face / 2];
            int64_t plane = face % 2 ? axis->points - 1 : 0;
            if (!(faces[k] >> face & 1) || plane < axis->begin || plane >= axis->end) continue;
            plane -= axis->begin;
            sateen_view masked = sateen_view_slice(out[k]->owned, face / 2, plane, plane + 1);
            SATEEN_TRY(sateen_view_zero(out[k]->space->tools, &masked));
        }
    return SATEEN_OK;
}

static const sateen_operator_type product_type = {"product", add_product_steps, NULL,
                                                  invert_product, write_product_diagonal};

static sateen_status make_product(int count, sateen_operator *const *operators, sateen_operator **a)
{
    SATEEN_TRY(check_list(count, operators, "operator"));
    for (int k = 0; k + 1 < count; k++) {
        char names[2][NAME_BYTES];
        snprintf(names[0], NAME_BYTES, "the domain of operator %d", k);
        snprintf(names[1], NAME_BYTES, "the codomain of operator %d", k + 1);
        SATEEN_TRY(sateen_spaces_check_same(operators[k]->info.domain, names[0],
                                            operators[k + 1]->info.codomain, names[1]));
    }
    SATEEN_TRY(sateen_operator_start(&product_type, 0, operators[count - 1]->info.domain,
                                     operators[0]->info.codomain, a));
    SATEEN_TRY(sateen_operator_adopt(*a, count, operators));
    for (int axis = 0; axis < SATEEN_AXES; axis++) {
        int64_t reach = 0;
        for (int k = 0; k < count; k++) reach += operators[k]->reach[axis];
        (*a)->reach[axis] = sateen_min(reach, SATEEN_UNKNOWN_REACH);
    }
    return SATEEN_OK;
}

sateen_status sateen_operator_compose(int count, sateen_operator *const *operators,
                                      sateen_operator **out)
{
    sateen_operator *a = NULL;
    sateen_status status = make_product(count, operators, &a);
    return sateen_operator_deliver(first_comm(count, operators), status, a, out);
}

/* Transposes. `self` holds the flags. */

static void add_transposed_steps(sateen_operator *a, const sateen_product_request *request)
{
    sateen_product_request changed = *request;
    changed.flags ^= *(const unsigned *)a->self;
    a->operands[0]->type->add_steps(a->operands[0], &changed);
}

static sateen_status invert_transpose(sateen_operator *a, const unsigned *faces,
                                      sateen_operator **out)
{
    sateen_operator *inverse;
    SATEEN_TRY(sateen_operator_invert(a->operands[0], faces, &inverse));
    sateen_status status = sateen_operator_transpose(inverse, *(const unsigned *)a->self, out);
    sateen_operator_destroy(inverse);
    return status;
}

static const sateen_operator_type transpose_type = {"transpose", add_transposed_steps, NULL,
                                                    invert_transpose, NULL};

static sateen_status make_transpose(sateen_operator *operand, unsigned flags, sateen_operator **a)
{
    SATEEN_TRY(sateen_operator_check_flags(operand, flags));
    SATEEN_TRY(sateen_operator_start(&transpose_type, sizeof flags,
                                     sateen_operator_input(operand, flags),
                                     sateen_operator_output(operand, flags), a));
    *(unsigned *)(*a)->self = flags;
    (*a)->faces = operand->faces;
    return sateen_operator_adopt(*a, 1, &operand);
}

sateen_status sateen_operator_transpose(sateen_operator *a, unsigned flags, sateen_operator **out)
{
    sateen_operator *made = NULL;
    sateen_status status = make_transpose(a, flags, &made);
    return sateen_operator_deliver(sateen_operator_comm(a), status, made, out);
}
