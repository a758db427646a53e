/* Lists of bad calls. Each line has words that the message must contain, and then the call. */
#ifndef TESTS_REFUSAL_H
#define TESTS_REFUSAL_H

#include "support/owned.h"

#define REFUSED(words, call) assert_fails(call, SATEEN_INVALID, words)

/* For a constructor, whose last argument is left out. It must also set that handle to NULL. */
#define NOT_MADE(words, type, constructor, ...) \
    NOT_MADE_AS(SATEEN_INVALID, words, type, constructor, __VA_ARGS__)
#define NOT_MADE_AS(status, words, type, constructor, ...)              \
    do {                                                                \
        sateen_##type *unmade = (sateen_##type *)&unmade;               \
        assert_fails(constructor(__VA_ARGS__, &unmade), status, words); \
        assert_null(unmade);                                            \
    } while (0)

#endif
