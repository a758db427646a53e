/* What all operators share: their life, the checks of their arguments, and products. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "linalg/operator/node.h"
#include "runtime/integer.h"

enum { NAME_BYTES = 96, MOST_NODES = 1 << 14, MOST_DEPTH = 200 };

static sateen_status check_list(sateen_spaces list, const char *name, sateen_spaces first)
{
    if (list.count < 1 || list.count > SATEEN_MOST_BLOCKS)
        return sateen_fail(SATEEN_INVALID, "the %s has %d blocks, but must have 1 to %d", name,
                           list.count, SATEEN_MOST_BLOCKS);
    for (int k = 0; k < list.count; k++) {
        const sateen_space *space = list.spaces ? list.spaces[k] : NULL;
        if (!space) return sateen_fail(SATEEN_INVALID, "space %d of the %s is NULL", k, name);
        const sateen_space *model = first.spaces[0];
        const char *differs = space->ctx != model->ctx                     ? "context"
                              : space->options.comm != model->options.comm ? "communicator"
                              : space->options.type != model->options.type ? "type"
                                                                           : NULL;
        if (differs)
            return sateen_fail(SATEEN_INVALID,
                               "space %d of the %s has another %s than the domain's first", k, name,
                               differs);
    }
    return SATEEN_OK;
}

static sateen_status keep_spaces(sateen_operator *a, sateen_spaces list, sateen_spaces *kept)
{
    sateen_space **spaces;
    SATEEN_TRY(sateen_arena_alloc(&a->arena, list.count, sizeof(sateen_space *), &spaces));
    for (int k = 0; k < list.count; k++) {
        spaces[k] = sateen_space_retain(list.spaces[k]);
        a->most_points = sateen_max(a->most_points, sateen_space_points(spaces[k]));
    }
    *kept = (sateen_spaces){list.count, spaces};
    return SATEEN_OK;
}

sateen_status sateen_operator_start(const sateen_operator_type *type, size_t self_bytes,
                                    sateen_spaces domain, sateen_spaces codomain,
                                    sateen_operator **a)
{
    *a = NULL;
    SATEEN_TRY(check_list(domain, "domain", domain));
    SATEEN_TRY(check_list(codomain, "codomain", domain));
    sateen_operator *made = *a = calloc(1, sizeof *made);
    if (!made) return sateen_fail(SATEEN_NO_MEMORY, "cannot allocate an operator");
    *made = (sateen_operator){
        .info.kind = type->kind, .type = type, .nodes = 1, .depth = 1, .references = 1};
    SATEEN_TRY(keep_spaces(made, domain, &made->info.domain));
    SATEEN_TRY(keep_spaces(made, codomain, &made->info.codomain));
    return sateen_arena_alloc(&made->arena, 1, self_bytes, &made->self);
}

sateen_status sateen_operator_adopt(sateen_operator *a, int count, sateen_operator *const *operands)
{
    SATEEN_TRY(sateen_arena_alloc(&a->arena, count, sizeof(sateen_operator *), &a->operands));
    a->operand_count = count;
    for (int k = 0; k < count; k++) {
        const sateen_operator *operand = a->operands[k] = sateen_operator_retain(operands[k]);
        if (!operand) continue;
        a->nodes += operand->nodes;
        a->depth = sateen_max(a->depth, operand->depth + 1);
        a->most_points = sateen_max(a->most_points, operand->most_points);
        for (int axis = 0; axis < SATEEN_AXES; axis++)
            a->reach[axis] = sateen_max(a->reach[axis], operand->reach[axis]);
    }
    if (a->nodes <= MOST_NODES && a->depth <= MOST_DEPTH) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "an operator may have %d parts, nested %d deep, and no more",
                       MOST_NODES, MOST_DEPTH);
}

void sateen_checksum_add(sateen_checksum *checksum, uint64_t place, double complex value)
{
    checksum->sum += (1 + 0x1p-32 * XXH32(&place, sizeof place, 0)) * value;
    checksum->size += fabs(creal(value)) + fabs(cimag(value));
}

/* Ranks that each gave only their own rows or faces would get wrong results, or wait for ever.
 * Their numbers may differ by rounding. */
static sateen_status agree_on_checksums(sateen_comm *comm, sateen_status status,
                                        const sateen_operator *a)
{
    if (!comm || status != SATEEN_OK) return sateen_comm_agree(comm, status);
    sateen_checksum first[SATEEN_AXES];
    memcpy(first, a->checksums, sizeof first);
    SATEEN_TRY(sateen_comm_broadcast(comm, SATEEN_OK, first, sizeof first));
    for (int k = 0; k < SATEEN_AXES; k++)
        if (cabs(a->checksums[k].sum - first[k].sum) > 1e-11 * first[k].size)
            status = sateen_fail(SATEEN_INVALID,
                                 "the operator \"%s\" is not that of rank 0: all ranks must give "
                                 "the whole factors, and the same faces and multiples",
                                 a->info.kind);
    return sateen_comm_agree(comm, status);
}

sateen_status sateen_operator_deliver(sateen_comm *comm, sateen_status status, sateen_operator *a,
                                      sateen_operator **out)
{
    if (status == SATEEN_OK && !out) status = sateen_fail(SATEEN_INVALID, "out is NULL");
    status = agree_on_checksums(comm, status, a);
    if (out) *out = status == SATEEN_OK ? a : NULL;
    if (status != SATEEN_OK) sateen_operator_destroy(a);
    return status;
}

const sateen_operator_info *sateen_operator_describe(const sateen_operator *a)
{
    return &a->info;
}

sateen_operator *sateen_operator_retain(sateen_operator *a)
{
    if (a) __atomic_add_fetch(&a->references, 1, __ATOMIC_RELAXED);
    return a;
}

void sateen_operator_destroy(sateen_operator *a)
{
    if (!a || __atomic_sub_fetch(&a->references, 1, __ATOMIC_ACQ_REL) > 0) return;
    for (size_t k = 0; k < SATEEN_LENGTH(a->programs); k++) sateen_program_destroy(a->programs[k]);
    if (a->self && a->type->destroy) a->type->destroy(a);
    for (int k = 0; k < a->operand_count; k++) sateen_operator_destroy(a->operands[k]);
    for (int k = 0; k < a->info.domain.count; k++) sateen_space_destroy(a->info.domain.spaces[k]);
    for (int k = 0; k < a->info.codomain.count; k++)
        sateen_space_destroy(a->info.codomain.spaces[k]);
    sateen_arena_free(&a->arena);
    free(a);
}

static const char *name_block(char text[NAME_BYTES], const char *name, int block, int count)
{
    if (count == 1) return name;
    snprintf(text, NAME_BYTES, "block %d of %s", block, name);
    return text;
}

static sateen_status check_counts(int a, const char *a_name, int b, const char *b_name)
{
    if (a == b) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "%s has %d blocks, but %s has %d", a_name, a, b_name, b);
}

sateen_status sateen_spaces_check_same(sateen_spaces a, const char *a_name, sateen_spaces b,
                                       const char *b_name)
{
    SATEEN_TRY(check_counts(a.count, a_name, b.count, b_name));
    for (int k = 0; k < a.count; k++) {
        char text[NAME_BYTES];
        SATEEN_TRY(sateen_space_check_same(a.spaces[k], name_block(text, a_name, k, a.count),
                                           b.spaces[k], b_name));
    }
    return SATEEN_OK;
}

sateen_status sateen_operator_check_square(const sateen_operator *a, const char *name)
{
    if (!a) return sateen_fail(SATEEN_INVALID, "%s is NULL", name);
    if (sateen_spaces_check_same(a->info.domain, "its domain", a->info.codomain, "its codomain") ==
        SATEEN_OK)
        return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "%s is not square: %s", name, sateen_last_error());
}

sateen_status sateen_blocks_check(sateen_blocks blocks, const char *name, bool is_output,
                                  sateen_spaces spaces, const char *spaces_name)
{
    SATEEN_TRY(check_counts(blocks.count, name, spaces.count, spaces_name));
    if (!blocks.vectors) return sateen_fail(SATEEN_INVALID, "%s is NULL", name);
    for (int k = 0; k < blocks.count; k++) {
        const sateen_vector *vector = blocks.vectors[k];
        char text[NAME_BYTES];
        if (!vector || vector->space != spaces.spaces[k] || vector->read_only)
            SATEEN_TRY((is_output ? sateen_vector_check_output : sateen_vector_check_input)(
                vector, name_block(text, name, k, blocks.count), spaces.spaces[k], spaces_name));
        for (int other = 0; is_output && other < k; other++)
            if (sateen_views_overlap(&vector->view, &blocks.vectors[other]->view))
                return sateen_fail(SATEEN_INVALID, "blocks %d and %d of %s overlap", other, k,
                                   name);
    }
    return SATEEN_OK;
}

void sateen_operator_add_product(sateen_operator *a, unsigned flags, sateen_program *program,
                                 int first_x, int first_y)
{
    if (program->status != SATEEN_OK) return;
    int counts[2] = {sateen_operator_input(a, flags).count, sateen_operator_output(a, flags).count};
    sateen_masked operands[2][SATEEN_MOST_BLOCKS];
    for (int side = 0; side < 2; side++)
        for (int k = 0; k < counts[side]; k++) {
            operands[side][k] = (sateen_masked){(side ? first_y : first_x) + k, 0};
            sateen_array *array = &program->arrays[operands[side][k].array];
            array->written = side == 0;
            array->ghosts_current = false;
            array->zero_faces = 0;
            array->staged = -1;
        }
    a->type->add_steps(a, &(sateen_product_request){program, flags, 1, operands[0], operands[1]});
    for (int k = 0; k < counts[1]; k++) sateen_add_zeros(program, first_y + k);
}

sateen_status sateen_operator_check_flags(const sateen_operator *a, unsigned flags)
{
    if (!a) return sateen_fail(SATEEN_INVALID, "the operator is NULL");
    if (!(flags & ~(unsigned)SATEEN_PRODUCT_FLAGS)) return SATEEN_OK;
    return sateen_fail(SATEEN_INVALID, "an operator takes no flags but SATEEN_TRANSPOSE and "
                                       "SATEEN_CONJUGATE");
}

/* Its first arrays are those of x, and then those of y. */
static sateen_status make_program(sateen_operator *a, unsigned flags)
{
    if (a->programs[flags]) return SATEEN_OK;
    sateen_spaces x = sateen_operator_input(a, flags), y = sateen_operator_output(a, flags);
    sateen_program *program;
    sateen_status status = sateen_program_create(x.spaces[0], a->most_points, &program);
    if (status != SATEEN_OK) return sateen_comm_agree(sateen_operator_comm(a), status);
    for (int k = 0; k < x.count + y.count; k++)
        sateen_program_add_array(program, SATEEN_ARRAY_CALLERS,
                                 k < x.count ? x.spaces[k] : y.spaces[k - x.count]);
    sateen_operator_add_product(a, flags, program, 0, x.count);
    status = sateen_program_finish(program, 0, NULL);
    if (status == SATEEN_OK)
        a->programs[flags] = program;
    else
        sateen_program_destroy(program);
    return status;
}

sateen_status sateen_operator_prepare(sateen_operator *a, unsigned flags)
{
    SATEEN_TRY(sateen_comm_agree_on_flags(sateen_operator_comm(a),
                                          sateen_operator_check_flags(a, flags),
                                          flags & SATEEN_PRODUCT_FLAGS));
    return make_program(a, flags);
}

static sateen_status check_product(const sateen_operator *a, unsigned flags, sateen_blocks x,
                                   sateen_blocks y)
{
    static const char *const names[] = {"the domain", "the codomain"};
    SATEEN_TRY(sateen_operator_check_flags(a, flags));
    bool transposed = flags & SATEEN_TRANSPOSE;
    SATEEN_TRY(
        sateen_blocks_check(x, "x", false, sateen_operator_input(a, flags), names[transposed]));
    SATEEN_TRY(
        sateen_blocks_check(y, "y", true, sateen_operator_output(a, flags), names[!transposed]));
    for (int i = 0; i < x.count; i++) {
        if (x.vectors[i]->read_only && sateen_halo_is_split(&x.vectors[i]->space->halo))
            return sateen_fail(SATEEN_INVALID,
                               "the ghosts of x cannot be refreshed: its strides repeat entries");
        for (int j = 0; j < y.count; j++)
            if (sateen_views_overlap(&x.vectors[i]->view, &y.vectors[j]->view))
                return sateen_fail(SATEEN_INVALID, "y overlaps x");
    }
    return sateen_operator_check_output(a, y, "y");
}

sateen_status sateen_operator_apply(sateen_operator *a, unsigned flags, sateen_blocks x,
                                    sateen_blocks y)
{
    sateen_status status = check_product(a, flags, x, y);
    if (status != SATEEN_OK) return sateen_comm_agree(sateen_operator_comm(a), status);
    SATEEN_TRY(sateen_operator_prepare(a, flags));
    sateen_program *program = a->programs[flags];
    sateen_program_bind(program, 0, x.count, x.vectors);
    sateen_program_bind(program, x.count, y.count, y.vectors);
    return sateen_program_run(program, 0, program->step_count);
}
