/* Access by one device's kernels to another device's memory. */
#include "core/runtime.h"
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint_fast64_t reaches[DVT_MAX_DEVICES]; /* a bit a peer */

bool dvt_peer_enabled(int device, int peer)
{
    return device == peer || (reaches[device] >> peer & 1);
}

static davit_status check_pair(bool *possible, int device, int peer)
{
    DVT_TRY(dvt_device_check(device));
    DVT_TRY(dvt_device_check(peer));
    *possible = true;
    return device == peer ? DAVIT_SUCCESS
                          : dvt_table->device->peer_possible(possible, device, peer);
}

static davit_status query(davit_peer_info *info, int device, int peer)
{
    davit_peer_info found = {0};

    DVT_TRY(davit__result_check(info));
    DVT_TRY(check_pair(&found.possible, device, peer));
    found.enabled = dvt_peer_enabled(device, peer);
    davit__result_write(info, &found, sizeof found);
    return DAVIT_SUCCESS;
}

davit_status davit_peer_query(davit_peer_info *info, int device, int peer)
{
    return DVT_CALL(query(info, device, peer), "device=%d, peer=%d", device, peer);
}

static davit_status grant(int device, int peer)
{
    DVT_TRY(dvt_table->device->peer_set(device, peer, true));
    reaches[device] |= UINT64_C(1) << peer;
    return DAVIT_SUCCESS;
}

static davit_status revoke_access(int device, int peer)
{
    /* New copies stop counting on the access before the queued ones are waited for. */
    reaches[device] &= ~(UINT64_C(1) << peer);
    DVT_TRY(dvt_device_sync(device));
    return dvt_table->device->peer_set(device, peer, false);
}

static davit_status change(int device, int peer, bool enable)
{
    bool possible = false;

    DVT_TRY(check_pair(&possible, device, peer));
    if (enable && !possible)
        return davit__fail(DAVIT_ERROR_UNSUPPORTED, "device %d has no direct path to device %d",
                           device, peer);
    if (device == peer || !possible)
        return DAVIT_SUCCESS;
    pthread_mutex_lock(&lock);
    const davit_status status = enable ? grant(device, peer) : revoke_access(device, peer);
    pthread_mutex_unlock(&lock);
    return status;
}

davit_status davit_peer_enable(int device, int peer)
{
    return DVT_CALL(change(device, peer, true), "device=%d, peer=%d", device, peer);
}

davit_status davit_peer_disable(int device, int peer)
{
    return DVT_CALL(change(device, peer, false), "device=%d, peer=%d", device, peer);
}

/* The access itself stays: other code in the process may have asked for it too. */
void dvt_peers_close(void)
{
    for (int device = 0; device < DVT_MAX_DEVICES; device++)
        reaches[device] = 0;
}
