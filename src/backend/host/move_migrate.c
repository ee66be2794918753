/* A pass of a migration on the CPU. */
#include "kernels/move_migrate.h"
#include "backend/move.h"

/* Last first, so that the tests would notice a pass that counted on the obvious order. */
void dvt_host_migrate(const dvt_migrating *migrating)
{
    const dvt_migrating job = *migrating; /* which no store can change */

    for (int64_t item = dvt_pass_items(&job); item-- > 0;)
        dvt_pass_item(&job, item);
}
