/* The results, as a table or as CSV. */
#include "bench.h"

#include <stdio.h>
#include <string.h>

/* A case's cells, which are empty where there is no figure. */
struct row {
    char us[ROLES][32], ratio[32], note[3 * NOTE_SIZE];
    const char *met, *status;
    bool failed;
};

static void add_note(struct row *row, const char *prefix, const char *text)
{
    const size_t used = strlen(row->note);
    if (*text)
        snprintf(row->note + used, sizeof row->note - used, "%s%s%.*s", used ? "; " : "", prefix,
                 NOTE_SIZE, text);
}

static void compare(struct row *row, const struct bench_case *c, const struct result sides[ROLES])
{
    if (sides[DAVIT].cores != sides[BASELINE].cores) {
        char text[NOTE_SIZE];
        snprintf(text, sizeof text, "the launchers bind ranks differently: to %d and to %d cores",
                 sides[DAVIT].cores, sides[BASELINE].cores);
        add_note(row, "", text);
        row->failed = true;
        return;
    }
    const double ratio = sides[BASELINE].seconds / sides[DAVIT].seconds;
    snprintf(row->ratio, sizeof row->ratio, "%.3f", ratio);
    if (options.size == FULL_SIZE)
        row->met = ratio >= c->must ? "yes" : "no";
}

static void make_row(struct row *row, const struct bench_case *c, const struct result sides[ROLES])
{
    *row = (struct row){.met = "", .status = "skipped"};
    for (int role = 0; role < ROLES; role++) {
        if (sides[role].state == VERIFIED)
            snprintf(row->us[role], sizeof row->us[role], "%.*f",
                     sides[role].seconds < 1e-4 ? 4 : 1, 1e6 * sides[role].seconds);
        row->failed = row->failed || sides[role].state == FAILED;
        add_note(row, role == BASELINE ? "baseline: " : "", sides[role].note);
    }
    if (sides[DAVIT].state == VERIFIED && sides[BASELINE].state == VERIFIED)
        compare(row, c, sides);
    if (row->failed)
        row->status = "failed";
    else if (sides[DAVIT].state == VERIFIED)
        row->status = sides[BASELINE].state == VERIFIED ? "verified" : "davit-only";
}

static void print_csv(const struct row *row, const struct bench_case *c)
{
    printf("%s,%d,%s,%s,%s,%g,%g,%s,%s,\"", c->name, c->ranks, row->us[DAVIT], row->us[BASELINE],
           row->ratio, c->must, c->goal, row->met, row->status);
    if (*row->note && strchr("=+-@", *row->note)) /* or a spreadsheet takes it for a formula */
        putchar('\'');
    for (const char *letter = row->note; *letter; letter++) {
        if (*letter == '"')
            putchar('"');
        putchar(*letter);
    }
    puts("\"");
}

bool report_print(const struct result *results)
{
    bool passed = true;
    if (options.csv)
        puts("case,ranks,davit_us,baseline_us,ratio,must,goal,met,status,note");
    else
        printf("%-18s %5s %11s %11s %10s %5s %6s %-3s %-10s %s\n", "case", "ranks", "davit_us",
               "baseline_us", "ratio", "must", "goal", "met", "status", "note");
    for (int i = 0; i < bench_case_count; i++, results += ROLES) {
        const struct bench_case *c = &bench_cases[i];
        struct row row;
        if (!options.chosen[i])
            continue;
        make_row(&row, c, results);
        passed = passed && !row.failed;
        if (options.csv)
            print_csv(&row, c);
        else
            printf("%-18s %5d %11s %11s %10s %5g %6g %-3s %-10s %s\n", c->name, c->ranks,
                   row.us[DAVIT], row.us[BASELINE], row.ratio, c->must, c->goal, row.met,
                   row.status, row.note);
    }
    return passed;
}
