/* davit-bench: times Davit beside what a solver would write without it. */
#include "bench.h"

int main(int argc, char **argv)
{
    options_parse(argc, argv);
    return options.worker ? worker_main() : driver_main();
}
