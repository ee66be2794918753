/* Refuses C that is not also the dialect. GCC can tell most of it, but only among other warnings
 * that share a flag. So a second run, for syntax only, reports them all, and these are picked out.
 * Clang does not know the flags and ends at once; davit/kernel/common.h has its share. */
#include "backend/host/kernels.h"
#include <stdio.h>
#include <string.h>

/* With -O1, GCC tells an extent that is a const variable, as C++ allows, from one that varies.
 * __extension__ would silence the arguments of the dialect's macros. */
const char dvt_portable_flags[] =
    "-fsyntax-only -fno-diagnostics-show-caret -fdiagnostics-color=never -fmessage-length=0 "
    "-Wno-error -Wc++-compat -Wc90-c99-compat -Wc99-c11-compat -Wconversion -Wpedantic "
    "-Wtraditional-conversion -Wbool-operation -Wjump-misses-init -Wvla -O1 -DDAVIT__REVIEW "
    "-D__extension__=";

static const struct rule {
    const char *warning;
    const char *error; /* NULL keeps GCC's words */
} rules[] = {
    {"as integer rather than floating", "a real is passed as an integer: use nint() or a cast"},
    {"discards imaginary", "a complex number is used as a real: use creal()"},
    {"[-Wc++-compat]", NULL},
    {"[-Wjump-misses-init]", "a jump passes a variable's initializer: put braces around its uses"},
    {"forbids variable length array", "an extent is not constant: use an enum or a macro"},
    {"crement of a boolean", NULL},
    {"in parameter array declarators", NULL},
    {"omitting the middle term", NULL},
    {"for complex conjugation", "a GPU has no ~ for complex numbers: use conj()"},
    {"support '_Noreturn'", NULL},
    {"support '_Thread_local'", "a GPU has no _Thread_local: use a local variable"},
    {"distinct pointer types", NULL},
    {"excess elements", NULL},
    {"forbids specifying subobject", "NVRTC has no designated initializers: list the values"},
    {"forbids compound literals", "NVRTC has no compound literals: declare a variable"},
    {"forbids braced-groups", "NVRTC has no statement expressions: write a function"},
    {"forbids nested functions", "a GPU has no nested functions: move it to file scope"},
    {"support complex types", "a GPU has no _Complex: use davit_complex_double"},
    {"support '_Generic'", "a GPU has no _Generic: the math functions take any number type"},
    {"support the '_Atomic'", "a GPU has no _Atomic: use a sum, minval or maxval"},
};

/* No GPU sees the CPU's entries: those of DAVIT_KERNEL(), and plain kernels. `name` ends with a
 * quote. */
static bool is_entry(const char *name, const char *source)
{
    char word[256];

    (void)snprintf(word, sizeof word, "%.*s", (int)strcspn(name, "'"), name);
    if (strstr(word, "_davit_fast") || strstr(word, "_davit_any"))
        return true;
    for (const char *at = source; *word && (at = strstr(at, word));) {
        char head[64];
        int matched = 0;

        at += strlen(word);
        (void)snprintf(head, sizeof head, "%.63s", at);
        (void)sscanf(head, " ( const void *%n", &matched);
        if (matched)
            return true;
    }
    return false;
}

static void judge(dvt_text *errors, const char *line)
{
    const char *mark = strstr(line, ": error: ");

    /* The first run passed, and in this one only the constants have become read-only. */
    if (mark && strstr(mark, "read-only")) {
        dvt_text_add_part(errors, line, (size_t)(mark - line));
        dvt_text_add(errors, ": error: a kernel writes a DAVIT_CONSTANT: make it a DAVIT_GLOBAL\n");
    }
    mark = strstr(line, ": warning: ");
    for (size_t k = 0; mark && k < sizeof rules / sizeof *rules; k++) {
        if (!strstr(mark, rules[k].warning))
            continue;
        dvt_text_add_part(errors, line, (size_t)(mark - line));
        dvt_text_add(errors, ": error: ");
        dvt_text_add(errors, rules[k].error ? rules[k].error : mark + strlen(": warning: "));
        dvt_text_add(errors, rules[k].error ? "\n" : "; a GPU compiles the source as C++\n");
        return;
    }
}

void dvt_portable_errors(dvt_text *errors, char *report, const char *source)
{
    static const char in_function[] = ": In function '";
    bool exempt = false;
    char *rest = NULL;

    for (char *line = strtok_r(report, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *function = strstr(line, in_function);

        if (function)
            exempt = is_entry(function + strlen(in_function), source);
        else if (strstr(line, ": At top level:"))
            exempt = false;
        else if (!exempt)
            judge(errors, line);
    }
}
