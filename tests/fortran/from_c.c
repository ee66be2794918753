/* What C sees, for the Fortran test of the runtime to compare with. */
#include <davit.h>
#include <stdio.h>

void describe_device(char *text, size_t size);
void describe_device(char *text, size_t size)
{
    davit_device_info info = {.size = sizeof info};

    if (davit_device_query(&info, 0) != DAVIT_SUCCESS) {
        snprintf(text, size, "%s", davit_last_error());
        return;
    }

    const int64_t figures[] = {
        info.memory_bytes,      info.clock_hz,     info.memory_clock_hz, info.peak_bandwidth,
        info.cache_bytes,       info.shared_bytes, info.processors,      info.warp_size,
        info.max_block_threads, info.max_block[0], info.max_block[1],    info.max_block[2],
        info.max_grid[0],       info.max_grid[1],  info.max_grid[2],
    };
    int length = snprintf(text, size, "%s,%s,%s", info.name, info.architecture, info.bus_id);
    for (size_t k = 0; k < sizeof figures / sizeof *figures; k++)
        length += snprintf(text + length, size - length, ",%lld", (long long)figures[k]);
}
