/* Completes the text of a marked loop with the types and places of its operands. */
#include "loop.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define add dvt_loop_text_add

/* An operand, as the source needs it. */
typedef struct item {
    const dvt_loop_operand *operand;
    const dvt_loop_form *form;
    int number, rank;
    const char *type;
    char name[128];
    char label[63];
} item;

void dvt_loop_text_add(dvt_loop_text *text, const char *format, ...)
{
    for (size_t length; !text->failed;) {
        va_list arguments;

        va_start(arguments, format);
        length = (size_t)vsnprintf(text->data ? text->data + text->length : NULL,
                                   text->room - text->length, format, arguments);
        va_end(arguments);
        if (text->length + length < text->room) {
            text->length += length;
            return;
        }
        const size_t room = 2 * (text->length + length) + 1;
        char *data = davit__heap_resize(text->data, room, 1);

        text->failed = !data;
        text->data = data ? data : text->data;
        text->room = room;
    }
}

static item item_of(const dvt_loop_frame *frame, const dvt_loop_variant *variant, int k)
{
    static const char *const types[] = {[DAVIT_TYPE_INT8] = "int8_t",
                                        [DAVIT_TYPE_INT16] = "int16_t",
                                        [DAVIT_TYPE_INT32] = "int32_t",
                                        [DAVIT_TYPE_INT64] = "int64_t",
                                        [DAVIT_TYPE_FLOAT] = "float",
                                        [DAVIT_TYPE_DOUBLE] = "double",
                                        [DAVIT_TYPE_COMPLEX_FLOAT] = "davit_complex_float",
                                        [DAVIT_TYPE_COMPLEX_DOUBLE] = "davit_complex_double"};
    const dvt_loop_operand *operand = &frame->operands[k];
    const bool ends_family = !operand->member && k > 0 && operand[-1].member;
    const int length = dvt_loop_name_length(operand);
    item it = {.operand = operand,
               .form = &variant->forms[k],
               .number = k,
               .rank = operand->array.view.rank,
               .type = types[operand[-ends_family].array.view.type]};

    if (operand->member)
        (void)snprintf(it.name, sizeof it.name, "%.*sM%d_", length, operand->name, k);
    else
        (void)snprintf(it.name, sizeof it.name, "%.*s", length, operand->name);
    (void)snprintf(it.label, sizeof it.label, "%.*s", operand->name_length - length - 1,
                   operand->name + length + 1);
    return it;
}

static const char *qualifier(const item *it)
{
    return it->operand->role == DVT_LOOP_WRITE ? "" : "const ";
}

static const char *operation(const item *it)
{
    const dvt_loop_role role = it->operand->role;

    return role == DVT_LOOP_SUM ? "sum" : role == DVT_LOOP_MAX ? "maxval" : "minval";
}

/* As variant.c lays them out. */
static void add_given(dvt_loop_text *out, const item *it)
{
    if (it->form->lower_at)
        add(out, "    davit_index l%d[%d];\n", it->number, it->rank);
    if (it->form->facts_at && it->rank)
        add(out, "    F_axes%d v%d;\n", it->rank, it->number);
    else if (it->form->facts_at)
        add(out, "    alignas(8) %s v%d;\n", it->type, it->number);
    if (it->operand->place == DVT_LOOP_VALUE && it->rank)
        add(out, "    alignas(8) %s t%d[%" PRId64 "];\n", it->type, it->number, it->form->capacity);
}

static void add_label(dvt_loop_text *out, const item *it)
{
    if (it->operand->place == DVT_LOOP_MEMORY)
        add(out, "#define F_a%dLABEL \"%s\"\n", it->number, it->label);
}

static void add_dummy(dvt_loop_text *out, const item *it)
{
    if (it->operand->place == DVT_LOOP_MEMORY)
        add(out, " F_PARAMETER(%s%s, %d, F_a%d)", qualifier(it), it->type, it->rank ? it->rank : 1,
            it->number);
}

static void add_actual(dvt_loop_text *out, const item *it)
{
    if (it->operand->place == DVT_LOOP_MEMORY)
        add(out, ", F_a%d, F_a%dAXES", it->number, it->number);
}

static void add_lower(dvt_loop_text *out, const item *it, int axis)
{
    const dvt_loop_form *form = it->form;

    while (!form->lower_at && form->facts.likeness.lower_of >= 0)
        form = it->form - it->number + form->facts.likeness.lower_of;
    if (form->lower_at)
        add(out, "F_in->l%d[%d]", it->number - (int)(it->form - form), axis);
    else
        add(out, "%d", form->facts.likeness.lower[axis]);
}

/* The axes of the kernel's parameter. */
static void add_axes(dvt_loop_text *out, const item *it)
{
    const int like = it->form->fixed ? it->form->facts.likeness.strides_of : it->number;

    if (it->operand->place != DVT_LOOP_MEMORY)
        return;
    add(out, " \\\n    const F_axes%d F_a%dAXES DAVIT__UNUSED = {{", it->rank ? it->rank : 1,
        it->number);
    for (int k = 0; k < it->rank; k++) {
        add(out, "{");
        add_lower(out, it, k);
        add(out, ", DAVIT_SIZE(F_a%d, %d), F_a%d_davit.axis[%d].stride}, ", it->number, k + 1, like,
            k);
    }
    add(out, it->rank ? "}};" : "{0, 1, 0}}};");
}

/* With constant bounds, the dialect spends nothing on its own addressing. */
static void add_parameter(dvt_loop_text *out, const item *it)
{
    if (it->operand->place == DVT_LOOP_MEMORY) {
        add(out, ",\n    %s(%s, %d, F_a%d, lbounds(0", *qualifier(it) ? "in" : "out", it->type,
            it->rank ? it->rank : 1, it->number);
        for (int k = 1; k < it->rank; k++)
            add(out, ", 0");
        add(out, "))");
    }
    if (dvt_loop_reduces(it->operand))
        add(out, ",\n    %s(%s, F_r%d)", operation(it), it->type, it->number);
}

static void add_value(dvt_loop_text *out, const item *it)
{
    const dvt_loop_operand *operand = it->operand;
    const size_t size = operand->array.view.element_size;
    const bool low_first = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    uint64_t bits = 0;

    if (operand->place == DVT_LOOP_MEMORY) {
        add(out, "*F_a%d", it->number);
    } else if (operand->place == DVT_LOOP_NOWHERE) {
        add(out, "0");
    } else if (!it->form->fixed) {
        add(out, "F_in->v%d", it->number);
    } else {
        memcpy((char *)&bits + (low_first ? 0 : sizeof bits - size), operand->facts.value, size);
        add(out, "(%s)%" PRIu64 "U", it->type, bits);
    }
}

static void add_scalar(dvt_loop_text *out, const item *it)
{
    const dvt_loop_role role = it->operand->role;

    if (role == DVT_LOOP_PRIVATE) {
        add(out, "%s %s DAVIT__UNUSED; F_UNDEFINED(%s)", it->type, it->name, it->name);
    } else if (dvt_loop_reduces(it->operand)) {
        /* Each point starts from the earlier value, or for a sum only the first does. */
        add(out, "%s %s = %s ? ", it->type, it->name, role == DVT_LOOP_SUM ? "F_FIRST" : "1");
        add_value(out, it);
        add(out, " : (%s)0;", it->type);
    } else if (role != DVT_LOOP_TYPE) {
        add(out, "const %s %s DAVIT__UNUSED = ", it->type, it->name);
        add_value(out, it);
        add(out, ";");
    }
}

static void add_array(dvt_loop_text *out, const item *it)
{
    const dvt_loop_operand *operand = it->operand;

    if (operand->role == DVT_LOOP_PRIVATE)
        add(out, "%s %s[%" PRId64 "] DAVIT__UNUSED; F_UNDEFINED(%s)", it->type, it->name,
            it->form->capacity, it->name);
    else
        add(out, "%s%s *const %s DAVIT__UNUSED = ", qualifier(it), it->type, it->name);
    if (operand->place != DVT_LOOP_NOWHERE)
        add(out, operand->place == DVT_LOOP_MEMORY ? "F_a%d;" : "F_in->t%d;", it->number);
    else if (operand->role != DVT_LOOP_PRIVATE)
        add(out, "0;");
    add(out, " F_LAYOUT(%d, %s, \"%s\") = ", it->rank, it->name, it->label);
    if (operand->place == DVT_LOOP_MEMORY || it->form->facts_at) {
        add(out, it->form->facts_at ? "F_in->v%d;" : "F_a%dAXES;", it->number);
        return;
    }
    add(out, "{{");
    for (int k = 0; k < it->rank; k++) {
        const davit__axis axis = it->form->fixed ? operand->facts.axis[k] : (davit__axis){1, 0, 0};

        add(out, "{%lld, %lld, %lld}, ", axis.lower, axis.extent, axis.stride);
    }
    add(out, "}};");
}

static void add_declaration(dvt_loop_text *out, const item *it)
{
    if (it->operand->role == DVT_LOOP_TYPE)
        return;
    add(out, " \\\n    ");
    (it->rank ? add_array : add_scalar)(out, it);
}

static void add_result(dvt_loop_text *out, const item *it)
{
    const dvt_loop_role role = it->operand->role;

    if (dvt_loop_reduces(it->operand))
        add(out, " DAVIT_%s(F_r%d, %s);",
            role == DVT_LOOP_SUM   ? "SUM"
            : role == DVT_LOOP_MAX ? "MAXVAL"
                                   : "MINVAL",
            it->number, it->name);
}

/* The element of an assignment's operand that belongs to the point. */
static void add_element(dvt_loop_text *out, const item *it)
{
    add(out, it->rank ? "#define %sHERE F_AT(%s" : "#define %sHERE (%s", it->name, it->name);
    for (int axis = 0; axis < it->rank; axis++) {
        add(out, ", F_I%d", axis < 2 ? axis : 2);
        for (int k = 2; k <= axis && k + 1 < it->rank + (k < axis); k++)
            add(out, " %c F_EXTENT(%s, %d)", k < axis ? '/' : '%', it->name, k);
    }
    add(out, ")\n");
}

static void add_macros(dvt_loop_text *out, const item *it)
{
    const char *name = it->name;
    int first = it->number;

    if (it->operand->member)
        return;
    add(out, "#undef %sT\n#undef %sRANK\n#undef %sAXIS\n#undef %sCOUNT\n#undef %sPICK\n", name,
        name, name, name, name);
    add(out, "#define %sT %s\n#define %sRANK %d\n", name, it->type, name, it->rank);
    add(out, "#define %sAXIS(k, field, other) ", name);
    if (it->rank)
        add(out, "((k) < %d ? %sAXES.axis[(k) < %d ? (k) : 0].field : other)\n", it->rank, name,
            it->rank);
    else
        add(out, "(other)\n");
    if (it->rank && it->operand->role == DVT_LOOP_PRIVATE)
        add(out, "#define %sCOUNT %" PRId64 "\n", name, it->form->capacity);
    if (!it->rank || it->operand->place != DVT_LOOP_NOWHERE)
        return;
    add(out, "#define %sPICK(m, S) (", name);
    for (const dvt_loop_operand *member = it->operand; first > 0 && (--member)->member;)
        add(out, "(m) == %" PRId64 " ? %sM%d_##S : ", member->index, name, --first);
    add(out, "%s##S)\n", name);
}

typedef struct writer {
    dvt_loop_text *out;
    const dvt_loop_frame *frame;
    const dvt_loop_variant *variant;
} writer;

enum { EVERY_PART = -1 };

static void for_each(const writer *w, int part, void (*add_one)(dvt_loop_text *, const item *))
{
    for (int k = 0; k < w->frame->count; k++)
        if (part == EVERY_PART || w->frame->operands[k].part == part) {
            const item it = item_of(w->frame, w->variant, k);

            add_one(w->out, &it);
        }
}

static void add_origin(dvt_loop_text *out, const dvt_loop_part *part)
{
    add(out, "#line %d \"", part->line);
    for (int k = 0; k < part->file_length; k++) {
        const unsigned char c = (unsigned char)part->file[k];

        add(out, c < ' ' || c > '~' || strchr("\"\\?#*", c) ? "\\%03o" : "%c", c);
    }
    add(out, "\"\n");
}

static void add_head(const writer *w)
{
    static const char *const indices[] = {"F_I0", "F_I0, F_I1", "F_I0, F_I1, F_I2"};
    const dvt_loop_part *nest = w->frame->parts;
    const int rank = w->frame->range.rank;

    if (w->frame->assignment)
        for_each(w, 0, add_element);
    add(w->out, "#define F_FIRST (1");
    for (int k = 0; k < rank; k++)
        add(w->out, " && F_I%d == F_in->first[%d]", k, k);
    add(w->out, ")\n#define F_RESULTS");
    for_each(w, 0, add_result);
    add(w->out, "\nDAVIT_KERNEL(%.*s, over(%s), value(F_given, F_in)", nest->name_length,
        nest->name, indices[rank - 1]);
    for_each(w, EVERY_PART, add_parameter);
    add(w->out, ")\n");
}

static void add_part(const writer *w, int part)
{
    const char *text = w->frame->site->text.data + 1;

    for (int k = 0; k < part; k++)
        text += strlen(text) + 1;
    for_each(w, part, add_macros);
    add(w->out, "#undef F_OPERANDS\n#define F_OPERANDS");
    if (part == 0)
        for_each(w, EVERY_PART, add_axes);
    for_each(w, part, add_declaration);
    add(w->out, "\n");
    if (part == 0)
        add_head(w);
    add_origin(w->out, &w->frame->parts[part]);
    add(w->out, "%s", text);
}

void dvt_loop_source(dvt_loop_text *source, const dvt_loop_frame *frame,
                     const dvt_loop_variant *variant)
{
    const writer w = {source, frame, variant};

    add(source, "#define DAVIT__FORTRAN\n#include <davit_kernel.h>\n"
                "typedef struct F_given {\n    davit_index first[3], step[3];\n");
    for_each(&w, EVERY_PART, add_given);
    add(source, "} F_given;\n");
    for_each(&w, EVERY_PART, add_label);
    add(source, "#define F_DUMMIES const F_given *F_in DAVIT__UNUSED");
    for_each(&w, EVERY_PART, add_dummy);
    add(source, "\n#define F_ACTUALS F_in");
    for_each(&w, EVERY_PART, add_actual);
    add(source, "\n");
    /* A routine is listed after those that it calls. */
    for (int part = 1; part <= frame->part_count; part++)
        add_part(&w, part % frame->part_count);
}
