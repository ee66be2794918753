/* A source may define a name such as sign or y0 for itself, as a Fortran program may. C cannot
 * declare what is a macro, nor C++ hide what its compiler declares, so the name is changed: this
 * finds such definitions, and writes the directives that rename them. The directives come before
 * the source, within the conditionals that the definitions are in. */
#include "davit/kernel/names.h"
#include "core/module/prepare.h"
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define WORD(name) #name " "

enum { MOST_CONDITIONALS = 64 };

typedef struct token {
    const char *text;
    size_t length;
} token;

typedef struct scan {
    dvt_text *out, *listed;
    const char *at;
    int open;                            /* conditionals */
    size_t opened_at[MOST_CONDITIONALS]; /* in `out` */
    size_t kept;                         /* of `out`: up to its last definition */
} scan;

/* `words` starts and ends with a space. */
static bool among(token word, const char *words)
{
    for (const char *at = words + 1; *at; at = strchr(at, ' ') + 1)
        if (strncmp(at, word.text, word.length) == 0 && at[word.length] == ' ')
            return true;
    return false;
}

bool dvt_name_is_taken(const char *name, size_t length)
{
    const token word = {name, length};

    return among(word, " " DAVIT__INTRINSICS(WORD) DAVIT__MATH1(WORD) DAVIT__MATH2(WORD)) ||
           among(word, " " DAVIT__OTHER_NAMES(WORD) DAVIT__VENDOR_NAMES(WORD));
}

static bool in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

static size_t splice_at(const char *text)
{
    return strncmp(text, "\\\r\n", 3) == 0 ? 3 : *text == '\\' && ends_line(text[1]) ? 2 : 0;
}

/* Skips comments and spaces, but not the end of a line. */
static const char *skip_blanks(const char *at)
{
    for (;;) {
        if (strncmp(at, "/*", 2) == 0) {
            const char *end = strstr(at + 2, "*/");

            at = end ? end + 2 : at + strlen(at);
        } else if (strncmp(at, "//", 2) == 0) {
            while (*at && !ends_line(*at))
                at += splice_at(at) ? splice_at(at) : 1;
        } else if (splice_at(at)) {
            at += splice_at(at);
        } else if (!ends_line(*at) && isspace((unsigned char)*at)) {
            at++;
        } else {
            return at;
        }
    }
}

/* A word, a literal or one character; at the end of the text, nothing. */
static token read_token(scan *in)
{
    const char *start = skip_blanks(in->at), *end = start;

    if (*start == '"' || *start == '\'') {
        for (end++; *end && *end != *start && !ends_line(*end);)
            end += *end == '\\' && end[1] ? 2 : 1;
        end += *end == *start;
    } else if (in_word(*start)) {
        while (in_word(*end))
            end++;
    } else if (*start) {
        end++;
    }
    in->at = end;
    return (token){start, (size_t)(end - start)};
}

bool dvt_text_is_c(const char *text)
{
    scan in = {.at = text};

    for (token next = read_token(&in); next.length; next = read_token(&in))
        if (among(next, " __global__ __device__ ") || strncmp(next.text, "::", 2) == 0)
            return false;
    return true;
}

/* Adds `pattern`, with the name for each @. */
static void free_name(scan *in, token name, const char *pattern)
{
    for (; *pattern; pattern++)
        if (*pattern == '@')
            dvt_text_add_part(in->out, name.text, name.length);
        else
            dvt_text_add_part(in->out, pattern, 1);
    in->kept = in->out->length;
}

/* Ends the innermost conditional, and drops it if nothing was defined within. */
static void close_conditional(scan *in)
{
    if (--in->open >= MOST_CONDITIONALS)
        return;
    if (in->kept > in->opened_at[in->open]) {
        dvt_text_add(in->out, "#endif\n");
        in->kept = in->out->length;
    } else {
        in->out->length = in->opened_at[in->open];
    }
}

/* `start` is the # that was just read. */
static void read_directive(scan *in, const char *start)
{
    const token word = read_token(in);
    token first = {"", 0};
    bool names_taken = false;

    for (token next = word; next.length && !ends_line(*next.text);) {
        next = read_token(in);
        first = first.length ? first : next;
        names_taken |= among(next, " " DAVIT__INTRINSICS(WORD));
    }
    const bool opens = among(word, " if ifdef ifndef ");

    if (opens && in->open++ < MOST_CONDITIONALS)
        in->opened_at[in->open - 1] = in->out->length;
    if (among(word, " define ") && among(first, " " DAVIT__INTRINSICS(WORD))) {
        free_name(in, first, "#ifdef DAVIT__OUR_@\n#undef @\n#endif\n");
    } else if (among(word, " endif ") && in->open) {
        close_conditional(in);
    } else if (in->open && in->open <= MOST_CONDITIONALS && (opens || among(word, " elif else "))) {
        /* In `#ifndef max`, the source's own max is meant, whether or not ours is a macro. */
        if (opens && names_taken)
            dvt_text_add(in->out, "#if 1");
        else
            dvt_text_add_part(in->out, start, (size_t)(in->at - start));
        dvt_text_add(in->out, "\n");
    }
}

static token next_token(scan *in)
{
    for (;;) {
        const token next = read_token(in);

        if (*next.text == '#')
            read_directive(in, next.text);
        else if (!ends_line(*next.text))
            return next;
    }
}

/* Where in a declaration the scan is. */
typedef struct place {
    int depth;        /* of brackets of any kind */
    int names_depth;  /* the depth at which names are of file scope */
    bool names_next;  /* the next brackets hold such names: an enum's, or a symbol's */
    bool initializer; /* names are used here, not defined */
    bool native;      /* CUDA, HIP or C++, which overloads a name on purpose */
    bool constant;    /* it has said const, and declares no pointer */
} place;

static void advance(place *now, token word)
{
    const char c = *word.text;
    const bool outermost = now->depth == now->names_depth;

    if (strchr("([{", c)) {
        if (now->depth++ == 0 && now->names_next)
            now->names_depth = 1;
        now->names_next = false;
    } else if (strchr(")]}", c) && now->depth) {
        if (--now->depth == 0 && now->names_depth)
            *now = (place){0};
        if (now->depth == 0 && c == '}' && !now->initializer)
            now->native = now->constant = false;
    } else if (outermost && c == ';') {
        *now = (place){0};
    } else if (outermost && (c == '=' || c == ',')) {
        now->initializer = c == '=';
    } else if (now->depth == 0) {
        if (!now->initializer)
            now->constant = c != '*' && (now->constant || among(word, " const "));
        now->names_next |= among(word, " enum DAVIT_CONSTANT DAVIT_GLOBAL ");
        now->native |= among(word, " __device__ __global__ __host__ extern template using ");
    }
}

/* Calls `found` for each name that the text defines at file scope. */
static void find_definitions(scan *in, void (*found)(scan *in, token name, const place *at))
{
    place now = {0};

    for (token word = next_token(in), next; word.length; word = next) {
        next = next_token(in);
        if (now.depth == now.names_depth && !now.initializer && next.length &&
            strchr("([{=,;)}", *next.text))
            found(in, word, &now);
        advance(&now, word);
    }
}

static void free_if_taken(scan *in, token name, const place *at)
{
    if (!at->native && dvt_name_is_taken(name.text, name.length))
        free_name(in, name, "#undef @\n#define @ @" DVT_OWN_SUFFIX "\n");
}

void dvt_names_free(dvt_text *directives, const char *text)
{
    scan in = {.out = directives, .at = text};

    find_definitions(&in, free_if_taken);
    while (in.open)
        close_conditional(&in);
    dvt_text_add(directives, ""); /* ends it where it was cut */
}

static void list_name(scan *in, token name, const place *at)
{
    dvt_text_add(in->listed, at->constant && !at->native ? "+" : "-");
    dvt_text_add_part(in->listed, name.text, name.length);
    dvt_text_add(in->listed, " ");
}

void dvt_names_list(dvt_text *names, const char *text)
{
    dvt_text unused = {0};
    scan in = {.out = &unused, .listed = names, .at = text};

    find_definitions(&in, list_name);
    davit__heap_free(unused.data);
}

bool dvt_name_is_constant(const dvt_text *names, const char *name)
{
    char word[256];

    if (!names->data || names->failed ||
        snprintf(word, sizeof word, "-%s ", name) >= (int)sizeof word || strstr(names->data, word))
        return false;
    *word = '+';
    return strstr(names->data, word);
}
