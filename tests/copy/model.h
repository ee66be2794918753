/* What the manual promises, written as plain loops that share no code with the library, and the
 * random cases that are checked against it. */
#ifndef DVT_TESTS_COPY_MODEL_H
#define DVT_TESTS_COPY_MODEL_H

#include "tests/support.h"

/* model.c */

/* A long double holds every 64-bit integer exactly. */
typedef struct number {
    long double re, im;
    bool integer;
} number;

size_t type_size(davit_type type);
bool type_is_integer(davit_type type);
bool type_is_unsigned(davit_type type);
bool type_is_complex(davit_type type);
number number_read(const void *address, davit_type type);
void number_write(void *address, davit_type type, number value);
void model_convert(void *dst, davit_type to, const void *src, davit_type from, double factor);

int64_t view_count(const davit_view *view);
int64_t view_offset(const davit_view *view, int64_t element);

/* arena.c: random numbers, and random views in every kind of memory. */

uint64_t draw(uint64_t limit); /* from 0 to limit - 1; any number for 0 */
bool one_in(uint64_t n);
davit_type draw_type(void);

typedef struct shape {
    int rank;
    int64_t extent[DAVIT_MAX_RANK];
} shape;

/* A view, and the window around it: all the bytes that a case sets and checks. */
typedef struct operand {
    davit_view view;
    int arena;
    char *model; /* where the model keeps view.data */
    int64_t low, high;
} operand;

shape draw_shape(int64_t most);
shape agreeing_shape(const shape *other);

/* Lays a view out in bytes that no other operand of the case has, and gives the model random bytes.
 * Only a source may name an element twice. */
operand draw_operand(const shape *extents, davit_type type, size_t element_size, bool source);

/* Moves a destination onto the bytes of a source, so that they may overlap. */
void overlay(operand *dst, const operand *src);

char *model_element(const operand *x, int64_t element);

/* Sets the real window from the model, and compares it with the model, on the case's stream. */
void put(const operand *x);
void expect(const operand *x);

/* The real window as it is, with view.data at the result. It holds until the next call. */
const char *fetch(const operand *x);

/* Overwrites a pageable source, which a call that has returned must no longer need. */
void spoil(const operand *x);

extern davit_stream case_stream;

/* Runs `count` cases, each from its own seed, and names the case and its operands if one fails. */
void run_cases(void (*one_case)(void), long count);
void describe_case(const char *format, ...) __attribute__((format(printf, 1, 2)));
void require_status(davit_status got, davit_status expected);
void fail_case(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* DAVIT_TEST_CASES */
long case_count(void);

/* random_copies.c, random_combines.c and random_totals.c */

void random_copies(void **state);
void random_fills(void **state);
void random_batches(void **state);
void random_gathers_and_scatters(void **state);
void random_reductions(void **state);
void random_totals(void **state);

#define RANDOM_TESTS                                                                     \
    cmocka_unit_test(random_copies), cmocka_unit_test(random_fills),                     \
        cmocka_unit_test(random_batches), cmocka_unit_test(random_gathers_and_scatters), \
        cmocka_unit_test(random_reductions), cmocka_unit_test(random_totals)

#endif
