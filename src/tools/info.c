/* davit-info: what Davit finds on this machine. */
#include "core/trace/escape.h"
#include "tools/report.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { EXIT_FINE, EXIT_FAILED, EXIT_USAGE };

static const char usage[] =
    "Usage: davit-info [--json]\n"
    "Prints Davit's back ends and why one is not available, the devices of the one in\n"
    "use, which of them can reach each other, and the settings in force.\n"
    "\n"
    "      --json     print one JSON object\n"
    "  -h, --help     print this text\n"
    "      --version  print the version\n"
    "\n"
    "DAVIT_BACKEND chooses the back end. The exit status is 1 if Davit does not start\n"
    "with the present settings, and 2 for a wrong option.\n";

static int complain(int status, const char *before, const char *text, const char *after)
{
    char escaped[2 * LINE_BYTES];

    dvt_escape(escaped, sizeof escaped, text, false);
    (void)fprintf(stderr, "davit-info: %s%s%s\n", before, escaped, after);
    return status;
}

static int finish(const char *error)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(EXIT_FAILED, "cannot write: ", strerror(errno), "");
    return *error ? complain(EXIT_FAILED, "", error, "") : EXIT_FINE;
}

int main(int argc, char **argv)
{
    static report found;
    bool json = false;

    for (int k = 1; k < argc; k++) {
        if (strcmp(argv[k], "--help") == 0 || strcmp(argv[k], "-h") == 0) {
            printf("%s", usage);
            return finish("");
        }
        if (strcmp(argv[k], "--version") == 0) {
            printf("davit-info (Davit) %s\n", davit_version());
            return finish("");
        }
        if (strcmp(argv[k], "--json") != 0)
            return complain(EXIT_USAGE, "there is no option '", argv[k], "'; try --help");
        json = true;
    }
    report_gather(&found);
    (json ? report_print_json : report_print_text)(&found);
    return finish(found.error);
}
