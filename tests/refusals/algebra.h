/* Short ways to make the operands of the algebra's refusals. */
#ifndef TESTS_REFUSALS_ALGEBRA_H
#define TESTS_REFUSALS_ALGEBRA_H

#include "support/refusal.h"

/* Each declares `name`, for the rest of the scope. */
#define SPACE(name, ctx, ...) \
    OWNED(space, name);       \
    assert_ok(sateen_space_create(ctx, SATEEN_SPACE_OPTIONS(__VA_ARGS__), &name))
#define VECTOR(name, space) \
    OWNED(vector, name);    \
    assert_ok(sateen_vector_create(space, &name))
#define MATRIX(name, domain, codomain, ...) \
    OWNED(stencil, name);                   \
    assert_ok(sateen_stencil_create(domain, codomain, SATEEN_STENCIL_OPTIONS(__VA_ARGS__), &name))
#define OPERATOR(name, kind, ...) \
    OWNED(operator, name);        \
    assert_ok(sateen_operator_##kind(__VA_ARGS__, &name))

/* The options of a space with four points. */
#define LINE .ndim = 1, .points = {4}, .pads = {1}

#endif
