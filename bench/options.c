/* The command line. */
#include "bench.h"

#include <fnmatch.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct options options = {.size = FULL_SIZE, .time_limit = 20};

static bool listing;

static const char help[] =
    "Usage: davit-bench [OPTION]... [CASE]...\n"
    "Times Davit beside baselines written against CUDA and MPI, and checks every result.\n"
    "A CASE is a name or a pattern such as 'halo-*'; the default is every case.\n"
    "It starts its own ranks: do not run it under mpiexec.\n"
    "\n"
    "  --sweep              run the sweeps over sizes instead\n"
    "  --footprint          report start-up time and idle memory instead\n"
    "  --csv                print CSV instead of a table\n"
    "  --list               list the cases with their baselines\n"
    "  --davit-only         leave out the baselines; this also runs the GPU cases on\n"
    "                       the host and check back ends (see DAVIT_BACKEND)\n"
    "  --size N             the edge of a rank's block: even, 8 to 512 (default 256);\n"
    "                       all sizes scale with it\n"
    "  --seconds S          how long to sample each side of a case (default 0.25),\n"
    "                       or of a size in a sweep (default 0.02)\n"
    "  --time-limit S       fail a side of a case after this long, and go on (default 20)\n"
    "  --mpiexec CMD        the launcher (default $MPIEXEC, or else mpiexec), which is\n"
    "                       followed by $MPIEXEC_FLAGS\n"
    "  --aware-mpiexec CMD  the launcher of a GPU-aware MPI, for the cases that need\n"
    "                       one (default $AWARE_MPIEXEC, or else the plain launcher),\n"
    "                       which is followed by $AWARE_MPIEXEC_FLAGS\n"
    "  --help               print this text\n"
    "\n"
    "Launchers and their flags are split at blanks, with no shell.\n"
    "Exit status: 0, also if a case is skipped; 1 if a case fails or gives a wrong\n"
    "result; 2 for a bad command line.\n";

__attribute__((format(printf, 1, 2))) static _Noreturn void refuse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("davit-bench: ", stderr);
    vfprintf(stderr, format, args);
    fputs("\nTry 'davit-bench --help'.\n", stderr);
    va_end(args);
    exit(2);
}

static double parse_number(const char *option, const char *text, double least, double most)
{
    char *end;
    const double value = strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= most))
        refuse("%s takes a number from %g to %g, not '%s'", option, least, most, text);
    return value;
}

static int parse_size(const char *text)
{
    const double value = parse_number("--size", text, 8, 512);
    const int size = (int)value / 2 * 2;
    if (size != value)
        refuse("--size takes an even number, not '%s'", text);
    return size;
}

static bool is_blank(const char *text)
{
    return !text || !text[strspn(text, " \t\n")];
}

static const char *parse_launcher(const char *option, const char *text)
{
    if (is_blank(text))
        refuse("%s takes a command", option);
    return text;
}

static const char *variable(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return is_blank(value) ? otherwise : value;
}

static void complete_launchers(void)
{
    if (!options.mpiexec)
        options.mpiexec = variable("MPIEXEC", "mpiexec");
    options.mpiexec_flags = variable("MPIEXEC_FLAGS", "");
    if (!options.aware_mpiexec)
        options.aware_mpiexec = variable("AWARE_MPIEXEC", NULL);
    options.aware_mpiexec_flags =
        variable("AWARE_MPIEXEC_FLAGS", options.aware_mpiexec ? "" : options.mpiexec_flags);
    if (!options.aware_mpiexec)
        options.aware_mpiexec = options.mpiexec;
}

static void choose(const char *pattern)
{
    bool found = false;
    for (int c = 0; c < bench_case_count; c++)
        if (bench_cases[c].suite == options.suite && fnmatch(pattern, bench_cases[c].name, 0) == 0)
            options.chosen[c] = found = true;
    if (!found)
        refuse("no case is named '%s'; --list shows them", pattern);
}

static void list_cases(void)
{
    printf("%-21s %5s  %s\n", "case", "ranks", "baseline");
    for (const struct bench_case *c = bench_cases; c < bench_cases + bench_case_count; c++)
        if (c->suite == options.suite)
            printf("%-21s %5d  %s\n", c->name, c->ranks, c->baseline);
}

static void take_option(int letter, const char *value)
{
    switch (letter) {
    case 'c':
        options.csv = true;
        break;
    case 'S':
        options.suite = SWEEPS;
        break;
    case 'F':
        options.suite = FOOTPRINT;
        break;
    case 'd':
        options.davit_only = true;
        break;
    case 'n':
        options.size = parse_size(value);
        break;
    case 's':
        options.seconds = parse_number("--seconds", value, 0.001, 60);
        break;
    case 't':
        options.time_limit = parse_number("--time-limit", value, 0.1, 86400);
        break;
    case 'm':
        options.mpiexec = parse_launcher("--mpiexec", value);
        break;
    case 'a':
        options.aware_mpiexec = parse_launcher("--aware-mpiexec", value);
        break;
    case 'w':
        options.worker = value;
        break;
    case 'l':
        listing = true;
        break;
    case 'h':
        fputs(help, stdout);
        exit(0);
    default: /* getopt_long has said what is wrong */
        fputs("Try 'davit-bench --help'.\n", stderr);
        exit(2);
    }
}

void options_parse(int argc, char **argv)
{
    static const struct option known[] = {{"csv", no_argument, NULL, 'c'},
                                          {"sweep", no_argument, NULL, 'S'},
                                          {"footprint", no_argument, NULL, 'F'},
                                          {"davit-only", no_argument, NULL, 'd'},
                                          {"size", required_argument, NULL, 'n'},
                                          {"seconds", required_argument, NULL, 's'},
                                          {"time-limit", required_argument, NULL, 't'},
                                          {"mpiexec", required_argument, NULL, 'm'},
                                          {"aware-mpiexec", required_argument, NULL, 'a'},
                                          {"worker", required_argument, NULL, 'w'},
                                          {"list", no_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {NULL, 0, NULL, 0}};
    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;)
        take_option(letter, optarg);
    if (listing) {
        list_cases();
        exit(0);
    }
    if (options.seconds == 0)
        options.seconds = options.suite == SWEEPS ? 0.02 : 0.25;
    if (optind == argc)
        choose("*");
    for (int i = optind; i < argc; i++)
        choose(argv[i]);
    complete_launchers();
}
