/* The parser of formulas, by recursive descent. */
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "function/function.h"
#include "runtime/error.h"
#include "runtime/float_mode.h"
#include "runtime/integer.h"
#include "runtime/text.h"

enum { NAME_BYTES = 64, EXCERPT_REACH = 36 };

static const char *const coordinate_names[SATEEN_MAX_DIM] = {"x0", "x1", "x2", "x3", "x4", "x5"};

#define AS_IN_C(name) \
    {                 \
#name, name   \
    }
static const sateen_parameter constants[] = {
    {"pi", M_PI},       AS_IN_C(M_PI),     AS_IN_C(M_PI_2),     AS_IN_C(M_PI_4),
    AS_IN_C(M_1_PI),    AS_IN_C(M_2_PI),   AS_IN_C(M_2_SQRTPI), AS_IN_C(M_SQRT2),
    AS_IN_C(M_SQRT1_2), AS_IN_C(M_E),      AS_IN_C(M_LN2),      AS_IN_C(M_LN10),
    AS_IN_C(M_LOG2E),   AS_IN_C(M_LOG10E), AS_IN_C(INFINITY),   AS_IN_C(HUGE_VAL)};

/* The graph's status is the parser's too. After a failure every rule returns at once. */
typedef struct {
    sateen_function *function;
    sateen_graph *graph;
    locale_t numbers;
    int component;
    const char *text;
    const char *next; /* Never at white space. */
    int depth;
} parser;

static bool failed(const parser *p)
{
    return p->graph->status != SATEEN_OK;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static int count_characters(const char *from, const char *to)
{
    int count = 0;
    for (; from < to; from++) count += !continues_character(*from);
    return count;
}

/* Fails with the column of `place`, and an excerpt that points at it. */
__attribute__((format(printf, 3, 4))) static sateen_node fail_at(parser *p, const char *place,
                                                                 const char *format, ...)
{
    if (failed(p)) return 0;
    char reason[4 * NAME_BYTES], title[32] = "formula", excerpt[2 * EXCERPT_REACH + 8];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (p->function->components > 1) snprintf(title, sizeof title, "formula %d", p->component + 1);

    const char *start = place - sateen_min(place - p->text, EXCERPT_REACH);
    const char *end = place + strnlen(place, EXCERPT_REACH);
    while (start < place && continues_character(*start)) start++;
    while (end > place && continues_character(*end)) end--;
    snprintf(excerpt, sizeof excerpt, "%s%.*s%s", start > p->text ? "..." : "", (int)(end - start),
             start, *end ? "..." : "");
    for (char *c = excerpt; *c; c++)
        if ((unsigned char)*c < ' ') *c = ' ';
    int indent = (start > p->text ? 3 : 0) + count_characters(start, place);
    p->graph->status =
        sateen_fail(SATEEN_INVALID, "%s, column %d: %s\n  %s\n  %*s^", title,
                    count_characters(p->text, place) + 1, reason, excerpt, indent, "");
    return 0;
}

static void advance(parser *p, size_t bytes)
{
    p->next += bytes;
    p->next += strspn(p->next, " \t\r\n\f\v");
}

static bool accept(parser *p, const char *token)
{
    if (failed(p) || strncmp(p->next, token, strlen(token)) != 0) return false;
    advance(p, strlen(token));
    return true;
}

/* Explains why the next character cannot stand where `wanted` should. */
static sateen_node unexpected(parser *p, const char *wanted)
{
    static const struct {
        char character;
        const char *advice;
    } mistakes[] = {{'=', "'=' compares nothing: write '=='"},
                    {'&', "write '&&' for \"and\""},
                    {'|', "write '||' for \"or\", or fabs() for a magnitude"},
                    {'%', "doubles have no '%': write fmod(a, b)"}};
    char found = *p->next;
    for (size_t i = 0; i < SATEEN_LENGTH(mistakes); i++)
        if (found == mistakes[i].character) return fail_at(p, p->next, "%s", mistakes[i].advice);
    if (!found) return fail_at(p, p->next, "the formula ends where %s should follow", wanted);
    if (found < ' ' || found > '~')
        return fail_at(p, p->next, "this character is not plain ASCII; expected %s", wanted);
    return fail_at(p, p->next, "expected %s, not '%c'", wanted, found);
}

static void expect(parser *p, const char *token, const char *wanted)
{
    if (!accept(p, token)) unexpected(p, wanted);
}

static sateen_node parse_conditional(parser *p);
static sateen_node parse_unary(parser *p);

static sateen_node nested(parser *p, sateen_node (*rule)(parser *))
{
    if (p->depth == SATEEN_MAX_FORMULA_NESTING)
        return fail_at(p, p->next, "the formula nests deeper than %d levels", p->depth);
    p->depth++;
    sateen_node node = rule(p);
    p->depth--;
    return node;
}

static sateen_node parse_number(parser *p)
{
    const char *start = p->next;
    char *end;
    double value = strtod_l(start, &end, p->numbers);
    if (end == start) return unexpected(p, "a value");
    if (isinf(value)) return fail_at(p, start, "this number is too large for a double");
    advance(p, (size_t)(end - start));
    return sateen_constant(p->graph, value);
}

static sateen_node unknown_name(parser *p, const char *place, const char *name, bool is_call)
{
    const char *names[SATEEN_ARITHMETIC_COUNT + SATEEN_MAX_PARAMETERS + SATEEN_MAX_DIM + 1 +
                      SATEEN_LENGTH(constants)];
    size_t count = 0;
    if (is_call) {
        for (int op = SATEEN_FIRST_FUNCTION; op < SATEEN_ARITHMETIC_COUNT; op++)
            names[count++] = sateen_operations[op].name;
    } else {
        for (int i = 0; i < p->graph->parameter_count; i++)
            names[count++] = p->graph->parameters[i];
        for (int j = 0; j < p->function->ndim; j++) names[count++] = coordinate_names[j];
        names[count++] = "t";
        for (size_t i = 0; i < SATEEN_LENGTH(constants); i++)
            if (i == 0 || name[0] < 'a')
                names[count++] = constants[i].name; /* Capitals for capitals. */
    }
    const char *kind = is_call ? "function" : "name";
    if (!is_call && strcmp(name, "e") == 0)
        return fail_at(p, place, "unknown name 'e'; write exp(a) for its power, or M_E");
    if (!is_call && name[1] == '\0' && strchr("yzvr", name[0]))
        return fail_at(p, place, "unknown name '%s'; coordinates are called x0, x1 and so on",
                       name);
    const char *nearest = strcmp(name, "ln") == 0 ? "log" : sateen_nearest_name(name, names, count);
    if (!nearest) return fail_at(p, place, "unknown %s '%s'", kind, name);
    return fail_at(p, place, "unknown %s '%s'; did you mean '%s'?", kind, name, nearest);
}

static int coordinate_direction(const char *name)
{
    for (int j = 0; j < SATEEN_MAX_DIM; j++)
        if (strcmp(name, coordinate_names[j]) == 0) return j;
    return -1;
}

/* Gives 0 if no constant has the name. */
static double find_constant(const char *name)
{
    for (size_t i = 0; i < SATEEN_LENGTH(constants); i++)
        if (strcmp(name, constants[i].name) == 0) return constants[i].value;
    return 0;
}

/* The value of a name, or -1 if it has none. */
static sateen_node find_value(parser *p, const char *name)
{
    int direction = coordinate_direction(name);
    if (direction >= 0) return sateen_leaf(p->graph, SATEEN_OP_COORDINATE, direction);
    if (strcmp(name, "t") == 0) return sateen_leaf(p->graph, SATEEN_OP_TIME, 0);
    if (find_constant(name) != 0) return sateen_constant(p->graph, find_constant(name));
    for (int i = 0; i < p->graph->parameter_count; i++)
        if (strcmp(name, p->graph->parameters[i]) == 0)
            return sateen_leaf(p->graph, SATEEN_OP_PARAMETER, i);
    return -1;
}

static sateen_node parse_call(parser *p, const char *place, const char *name)
{
    sateen_op op;
    if (!sateen_operation_find(name, &op)) {
        if (find_value(p, name) < 0) return unknown_name(p, place, name, true);
        return fail_at(p, place, "'%s' is not a function; write '%s*(' to multiply", name, name);
    }
    sateen_node arguments[SATEEN_MAX_OPERANDS] = {0};
    int count = 0, wanted = sateen_operations[op].operands;
    if (!accept(p, ")")) {
        do {
            sateen_node argument = nested(p, parse_conditional);
            if (count < wanted) arguments[count] = argument;
            count++;
        } while (accept(p, ","));
        expect(p, ")", "an operator, ',' or ')'");
    }
    if (count != wanted)
        return fail_at(p, place, "%s takes %d argument%s, not %d", name, wanted,
                       wanted == 1 ? "" : "s", count);
    return sateen_ternary(p->graph, op, arguments[0], arguments[1], arguments[2]);
}

static sateen_node parse_name(parser *p, size_t length)
{
    const char *place = p->next;
    if (length >= NAME_BYTES)
        return fail_at(p, place, "a name has at most %d characters", NAME_BYTES - 1);
    char name[NAME_BYTES] = {0};
    memcpy(name, place, length);
    advance(p, length);
    if (accept(p, "(")) return parse_call(p, place, name);

    int ndim = p->function->ndim;
    if (coordinate_direction(name) >= ndim)
        return fail_at(p, place, "there is no %s in %d dimension%s: the last coordinate is %s",
                       name, ndim, ndim == 1 ? "" : "s", coordinate_names[ndim - 1]);
    sateen_node value = find_value(p, name);
    if (value >= 0) return value;
    sateen_op op;
    if (sateen_operation_find(name, &op))
        return fail_at(p, place, "'%s' is a function and needs its argument in parentheses", name);
    return unknown_name(p, place, name, false);
}

static sateen_node parse_primary(parser *p)
{
    if (failed(p)) return 0;
    const char *start = p->next;
    if (accept(p, "(")) {
        sateen_node inner = nested(p, parse_conditional);
        if (!*p->next) return fail_at(p, start, "this '(' is never closed");
        expect(p, ")", "an operator or ')'");
        return inner;
    }
    if (*start && strchr(SATEEN_DIGITS ".", *start)) return parse_number(p);
    size_t length = strspn(start, SATEEN_NAME_CHARACTERS);
    return length > 0 ? parse_name(p, length) : unexpected(p, "a value");
}

static sateen_node parse_unary(parser *p)
{
    if (accept(p, "-")) return sateen_unary(p->graph, SATEEN_OP_NEGATE, nested(p, parse_unary));
    if (accept(p, "!")) return sateen_unary(p->graph, SATEEN_OP_NOT, nested(p, parse_unary));
    if (accept(p, "+")) return nested(p, parse_unary);
    sateen_node base = parse_primary(p);
    if (!accept(p, "^") && !accept(p, "**")) return base;
    return sateen_binary(p->graph, SATEEN_OP_POW, base, nested(p, parse_unary));
}

enum { LOGICAL_OR = 1, LOGICAL_AND, EQUALITY, ORDER, SUM, PRODUCT };

typedef struct {
    const char *token;
    int precedence;
    sateen_op op;
    bool swapped;
} infix;

static const infix *next_infix(const parser *p)
{
    static const infix operators[] = {
        {"||", LOGICAL_OR, SATEEN_OP_OR, false},    {"&&", LOGICAL_AND, SATEEN_OP_AND, false},
        {"==", EQUALITY, SATEEN_OP_EQUAL, false},   {"!=", EQUALITY, SATEEN_OP_NOT_EQUAL, false},
        {"<=", ORDER, SATEEN_OP_LESS_EQUAL, false}, {">=", ORDER, SATEEN_OP_LESS_EQUAL, true},
        {"<", ORDER, SATEEN_OP_LESS, false},        {">", ORDER, SATEEN_OP_LESS, true},
        {"+", SUM, SATEEN_OP_ADD, false},           {"-", SUM, SATEEN_OP_SUBTRACT, false},
        {"*", PRODUCT, SATEEN_OP_MULTIPLY, false},  {"/", PRODUCT, SATEEN_OP_DIVIDE, false}};
    for (size_t i = 0; i < SATEEN_LENGTH(operators) && !failed(p); i++)
        if (strncmp(p->next, operators[i].token, strlen(operators[i].token)) == 0)
            return &operators[i];
    return NULL;
}

static sateen_node parse_infix(parser *p, int lowest_precedence)
{
    sateen_node left = parse_unary(p);
    int previous = 0;
    for (const infix *sign; (sign = next_infix(p)) && sign->precedence >= lowest_precedence;) {
        /* C would compare the 0 or 1 of the first comparison, which nobody means. */
        if (sign->precedence == previous && (previous == ORDER || previous == EQUALITY))
            return fail_at(p, p->next, "comparisons do not chain: write a < b && b < c");
        advance(p, strlen(sign->token));
        sateen_node right = parse_infix(p, sign->precedence + 1);
        left = sign->swapped ? sateen_binary(p->graph, sign->op, right, left)
                             : sateen_binary(p->graph, sign->op, left, right);
        previous = sign->precedence;
    }
    return left;
}

static sateen_node parse_conditional(parser *p)
{
    sateen_node condition = parse_infix(p, LOGICAL_OR);
    if (!accept(p, "?")) return condition;
    sateen_node if_true = nested(p, parse_conditional);
    expect(p, ":", "the ':' of a '?'");
    sateen_node if_false = nested(p, parse_conditional);
    return sateen_ternary(p->graph, SATEEN_OP_SELECT, condition, if_true, if_false);
}

static sateen_status parse_formula(parser *p, const char *text)
{
    if (!text) return sateen_fail(SATEEN_INVALID, "formula %d is NULL", p->component + 1);
    if (strnlen(text, SATEEN_MAX_FORMULA_BYTES + 1) > SATEEN_MAX_FORMULA_BYTES)
        return sateen_fail(SATEEN_INVALID, "formula %d is longer than %d bytes", p->component + 1,
                           SATEEN_MAX_FORMULA_BYTES);
    p->text = p->next = text;
    advance(p, 0);
    p->function->outputs[p->component] = parse_conditional(p);
    if (*p->next) unexpected(p, "an operator such as '*'");
    return p->graph->status;
}

static sateen_status declare_parameter(sateen_graph *graph, const char *name)
{
    if (!name) return sateen_fail(SATEEN_INVALID, "a parameter's name is NULL");
    size_t length = strspn(name, SATEEN_NAME_CHARACTERS);
    if (name[length] || length >= NAME_BYTES || strchr(SATEEN_DIGITS, *name))
        return sateen_fail(SATEEN_INVALID,
                           "'%.80s' cannot name a parameter: use up to %d letters, digits and "
                           "underscores, with no digit first",
                           name, NAME_BYTES - 1);
    if (coordinate_direction(name) >= 0 || find_constant(name) != 0 || strcmp(name, "t") == 0)
        return sateen_fail(SATEEN_INVALID, "'%s' cannot name a parameter: it is built in", name);
    sateen_named_parameter(graph, name);
    return graph->status;
}

static sateen_status parse_all(parser *p, const sateen_formula_options *opt)
{
    for (int64_t i = 0; i < opt->parameter_count; i++)
        SATEEN_TRY(declare_parameter(p->graph, opt->parameters[i]));
    for (; p->component < p->function->components; p->component++)
        SATEEN_TRY(parse_formula(p, opt->formulas[p->component]));
    return SATEEN_OK;
}

sateen_status sateen_function_from_formulas(const sateen_formula_options *options,
                                            sateen_function **out)
{
    if (!out) return sateen_fail(SATEEN_INVALID, "out is NULL");
    *out = NULL;
    sateen_formula_options opt;
    SATEEN_TRY(sateen_read_options(options, &opt, sizeof opt));
    if (!opt.formulas) return sateen_fail(SATEEN_INVALID, "formulas is NULL");
    if (opt.parameter_count < 0 || (opt.parameter_count > 0 && !opt.parameters))
        return sateen_fail(SATEEN_INVALID, "parameters does not hold parameter_count names");

    parser p = {0};
    SATEEN_TRY(sateen_function_begin(opt.ndim, opt.components ? opt.components : 1, &p.function));
    p.graph = &p.function->graph;
    p.numbers = newlocale(LC_NUMERIC_MASK, "C", NULL);
    sateen_float_mode host = sateen_float_mode_enter();
    sateen_status status =
        p.numbers ? parse_all(&p, &opt) : sateen_fail(SATEEN_NO_MEMORY, "cannot allocate a locale");
    sateen_float_mode_leave(host);
    if (p.numbers) freelocale(p.numbers);
    return sateen_function_finish(p.function, status, out);
}
