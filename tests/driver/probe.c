/* Tells the test driver whether the back end in DAVIT_BACKEND starts, and why not. */
#include <davit.h>
#include <stdio.h>

int main(void)
{
    if (davit_init() == DAVIT_SUCCESS && davit_finalize() == DAVIT_SUCCESS)
        return 0;
    puts(davit_last_error());
    return 1;
}
