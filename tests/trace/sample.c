/* Opens ranges with awkward names, and ends without davit_finalize(). For json.sh. */
#include <davit.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    static char long_name[9001];
    const char *const names[] = {"\"},{\"a\\", "tab\t\n\001\177",
                                 "\xc3\xa9\xe2\x82\xac\xf0\x9f\x9a\xa4",
                                 "\xff\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80\xe2\x82", long_name};

    for (size_t at = 0; at + 3 < sizeof long_name; at += 3)
        memcpy(long_name + at, "\xe2\x82\xac", sizeof "\xe2\x82\xac");
    for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        if (davit_trace_begin(names[k]) || davit_device_sync() || davit_trace_end()) {
            puts(davit_last_error());
            return 1;
        }
    }
    return 0;
}
