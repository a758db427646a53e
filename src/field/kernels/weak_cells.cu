/* The kernels of a plan for configuration fields, at any order but 1. */
#include "field/kernels/weak_product.cu"
#include "field/kernels/weak_quotient.cu"
