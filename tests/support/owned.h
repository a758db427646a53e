/* `OWNED(vector, x);` declares a NULL handle that is destroyed when its scope ends. */
#ifndef TESTS_OWNED_H
#define TESTS_OWNED_H

#include "support/harness.h"

#define OWNED(type, name) __attribute__((cleanup(release_owned_##type))) sateen_##type *name = NULL

#define DEFINE_OWNED(type, verb)                                    \
    static inline void release_owned_##type(sateen_##type **handle) \
    {                                                               \
        sateen_##type##_##verb(*handle);                            \
    }
DEFINE_OWNED(context, destroy)
DEFINE_OWNED(comm, destroy)
DEFINE_OWNED(function, destroy)
DEFINE_OWNED(graph, destroy)
DEFINE_OWNED(projection, destroy)
DEFINE_OWNED(weak, destroy)
DEFINE_OWNED(writer, destroy)
DEFINE_OWNED(species, destroy)
DEFINE_OWNED(distribution, destroy)
DEFINE_OWNED(moments, destroy)
DEFINE_OWNED(space, destroy)
DEFINE_OWNED(vector, destroy)
DEFINE_OWNED(stencil, destroy)
DEFINE_OWNED(packed, destroy)
DEFINE_OWNED(operator, destroy)
DEFINE_OWNED(solver, destroy)
DEFINE_OWNED(spline_space, destroy)
DEFINE_OWNED(spline_projection, destroy)
DEFINE_OWNED(mass, destroy)
DEFINE_OWNED(derham, destroy)
DEFINE_OWNED(file, close)

#endif
