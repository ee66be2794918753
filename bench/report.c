/* The results, as a table or as CSV. */
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The sides add up in different orders, and a solver's iterations magnify that. */
static const double agreement = 1e-6;

/* A case's cells, which are empty where there is no figure. */
struct row {
    char us[2][32], ratio[32], note[4 * NOTE_SIZE];
    const char *status;
    bool failed;
};

static void add_note(struct row *row, const char *prefix, const char *text)
{
    const size_t used = strlen(row->note);
    if (*text)
        snprintf(row->note + used, sizeof row->note - used, "%s%s%.*s", used ? "; " : "", prefix,
                 NOTE_SIZE, text);
}

static void compare(struct row *row, const struct bench_case *c, const struct result *davit,
                    const struct result *baseline)
{
    char text[NOTE_SIZE] = "";
    if (davit->cores != baseline->cores)
        snprintf(text, sizeof text, "the launchers bind ranks differently: to %d and to %d cores",
                 davit->cores, baseline->cores);
    else if (!(fabs(davit->outcome - baseline->outcome) <= agreement * fabs(baseline->outcome)))
        snprintf(text, sizeof text, "wrong result: Davit arrives at %.9g and the baseline at %.9g",
                 davit->outcome, baseline->outcome);
    else if (c->suite == CASES)
        snprintf(row->ratio, sizeof row->ratio, "%.3f", baseline->seconds / davit->seconds);
    add_note(row, "", text);
    row->failed = row->failed || *text;
}

static const struct result *faster_baseline(const struct result sides[ROLES])
{
    const bool rival =
        sides[RIVAL].state == VERIFIED &&
        (sides[BASELINE].state != VERIFIED || sides[RIVAL].seconds < sides[BASELINE].seconds);
    return &sides[rival ? RIVAL : BASELINE];
}

static void format_figure(char cell[32], double figure)
{
    snprintf(cell, 32, "%.*f", figure < 100 ? 4 : 1, figure);
}

static void make_row(struct row *row, const struct bench_case *c, const struct result sides[ROLES])
{
    const struct result *shown[2] = {&sides[DAVIT], faster_baseline(sides)};
    *row = (struct row){.status = "skipped"};
    for (int role = 0; role < ROLES; role++) {
        row->failed = row->failed || sides[role].state == FAILED;
        if (role != RIVAL || sides[role].state == FAILED || shown[BASELINE] == &sides[role])
            add_note(row, role == DAVIT ? "" : "baseline: ", sides[role].note);
    }
    for (int role = DAVIT; role <= BASELINE; role++)
        if (shown[role]->state == VERIFIED && c->suite == CASES)
            format_figure(row->us[role], 1e6 * shown[role]->seconds);
    if (shown[DAVIT]->state == VERIFIED && shown[BASELINE]->state == VERIFIED)
        compare(row, c, shown[DAVIT], shown[BASELINE]);
    if (row->failed)
        row->status = "failed";
    else if (shown[DAVIT]->state == VERIFIED)
        row->status = shown[BASELINE]->state == VERIFIED ? "verified" : "davit-only";
}

/* Ends a row. */
static void print_note(const char *note)
{
    if (!options.csv) {
        puts(note);
        return;
    }
    putchar('"');
    if (*note && strchr("=+-@", *note)) /* or a spreadsheet takes it for a formula */
        putchar('\'');
    for (const char *letter = note; *letter; letter++) {
        if (*letter == '"')
            putchar('"');
        putchar(*letter);
    }
    puts("\"");
}

static void print_case(const struct row *row, const struct bench_case *c)
{
    printf(options.csv ? "%s,%d,%s,%s,%s,%s," : "%-19s %5d %11s %11s %10s %-10s ", c->name,
           c->ranks, row->us[DAVIT], row->us[BASELINE], row->ratio, row->status);
    print_note(row->note);
}

static void print_point(const struct row *row, const struct bench_case *c,
                        const struct point *point, const char *note)
{
    printf(options.csv ? "%s,%d,%s,%s,%s,%s,%s,%s," : "%-21s %5d %-29s %11s %11s %-11s %8s %-10s ",
           c->name, c->ranks, point->label, row->us[DAVIT], row->us[BASELINE], point->unit,
           row->ratio, row->status);
    print_note(note);
}

/* A case with no figures gets one row, which says why. */
static void print_points(struct row *row, const struct bench_case *c,
                         const struct result sides[ROLES])
{
    const int count = !row->failed && sides[DAVIT].state == VERIFIED ? sides[DAVIT].point_count : 0;
    if (count == 0)
        print_point(row, c, &(struct point){0}, row->note);
    for (int i = 0; i < count; i++) {
        const struct point *davit = &sides[DAVIT].points[i], *baseline = &sides[BASELINE].points[i];
        format_figure(row->us[DAVIT], davit->value);
        if (sides[BASELINE].state == VERIFIED)
            format_figure(row->us[BASELINE], baseline->value);
        if (sides[BASELINE].state == VERIFIED && c->suite == SWEEPS)
            snprintf(row->ratio, sizeof row->ratio, "%.3f", baseline->value / davit->value);
        print_point(row, c, davit, i == 0 ? row->note : "");
    }
}

static void print_heading(void)
{
    if (options.suite == CASES)
        printf(options.csv ? "%s,%s,%s,%s,%s,%s,%s\n" : "%-19s %5s %11s %11s %10s %-10s %s\n",
               "case", "ranks", "davit_us", "baseline_us", "ratio", "status", "note");
    else
        printf(options.csv ? "%s,%s,%s,%s,%s,%s,%s,%s,%s\n"
                           : "%-21s %5s %-29s %11s %11s %-11s %8s %-10s %s\n",
               "case", "ranks", "point", "davit", "baseline", "unit", "ratio", "status", "note");
}

bool report_print(const struct result *results)
{
    bool passed = true;
    print_heading();
    for (int i = 0; i < bench_case_count; i++, results += ROLES) {
        const struct bench_case *c = &bench_cases[i];
        struct row row;
        if (!options.chosen[i])
            continue;
        make_row(&row, c, results);
        passed = passed && !row.failed;
        if (c->suite == CASES)
            print_case(&row, c);
        else
            print_points(&row, c, results);
    }
    return passed;
}
