/** All of Sateen's core library. Unless a function's comment says otherwise:
 *
 *  - One that can fail returns a sateen_status, and sateen_last_error() has the reason. Its handle
 *    `*out` is then NULL. One that returns no status needs valid arguments.
 *  - The caller frees each handle with its destroy or close function, which accepts NULL.
 *  - An options struct, and the text and lists that it points to, are not kept.
 *  - It is not collective: one rank may call it alone. */
#ifndef SATEEN_H
#define SATEEN_H

#include "sateen/basis.h"
#include "sateen/comm.h"
#include "sateen/context.h"
#include "sateen/data.h"
#include "sateen/derham.h"
#include "sateen/field.h"
#include "sateen/file.h"
#include "sateen/function.h"
#include "sateen/graph.h"
#include "sateen/grid.h"
#include "sateen/mass.h"
#include "sateen/operator.h"
#include "sateen/projection.h"
#include "sateen/solver.h"
#include "sateen/species.h"
#include "sateen/spline.h"
#include "sateen/spline_projection.h"
#include "sateen/status.h"
#include "sateen/stencil.h"
#include "sateen/trace.h"
#include "sateen/vector.h"
#include "sateen/weak.h"

#endif
