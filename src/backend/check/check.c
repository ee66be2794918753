/* The check back end: a GPU imitated as strictly as the vendors' manuals allow. This file has its
 * table and its devices. */
#include "backend/check/points.h"
#include "backend/check/queue.h"
#include "backend/check/slab.h"
#include "backend/exchange.h"
#include "backend/graph.h"
#include "backend/module.h"
#include <stdatomic.h>
#include <stdio.h>

enum { PEERS_ALL, PEERS_PAIRS, PEERS_NONE }; /* the words of DAVIT_CHECK_PEERS */

const dvt_services *dvt_check_services;
int dvt_check_device_count;

static atomic_bool access_enabled[DVT_MAX_DEVICES][DVT_MAX_DEVICES];

bool dvt_check_peer_possible(int device, int peer)
{
    const int64_t peers = dvt_check_services->setting(DVT_SETTING_CHECK_PEERS);

    return device == peer || peers == PEERS_ALL || (peers == PEERS_PAIRS && device / 2 == peer / 2);
}

bool dvt_check_peer_enabled(int device, int peer)
{
    return device == peer || access_enabled[device][peer];
}

/* The limits of a launch are CUDA's, which are the narrower. */
static davit_status query(davit_device_info *info, int device)
{
    static const int64_t max_block[3] = {1024, 1024, 64}, max_grid[3] = {INT32_MAX, 65535, 65535};

    DVT_CHECK_ENTER("device_query");
    snprintf(info->name, sizeof info->name, "Imitated GPU %d", device);
    snprintf(info->architecture, sizeof info->architecture, "check");
    snprintf(info->bus_id, sizeof info->bus_id, "imitated:%d", device);
    info->memory_bytes = dvt_check_services->setting(DVT_SETTING_CHECK_MEMORY);
    info->shared_bytes = 49152;
    info->processors = 1;
    info->warp_size = 1;
    info->max_block_threads = 1024;
    for (int axis = 0; axis < 3; axis++) {
        info->max_block[axis] = max_block[axis];
        info->max_grid[axis] = max_grid[axis];
    }
    return DAVIT_SUCCESS;
}

static davit_status query_memory(size_t *free_bytes, size_t *total_bytes, int device)
{
    DVT_CHECK_ENTER("device_query");
    pthread_mutex_lock(&dvt_check_slabs_lock);
    const size_t used = dvt_check_slabs_bytes(device);
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    *total_bytes = (size_t)dvt_check_services->setting(DVT_SETTING_CHECK_MEMORY);
    *free_bytes = used < *total_bytes ? *total_bytes - used : 0;
    return DAVIT_SUCCESS;
}

static davit_status device_select(int device)
{
    (void)device;
    return dvt_check_enter("device_select");
}

static davit_status device_sync(int device)
{
    const davit_status status = dvt_check_enter("device_sync");

    dvt_queue_wait_device(device);
    return status ? status : dvt_capture_check_wait(NULL, NULL, device);
}

static davit_status peer_possible(bool *possible, int device, int peer)
{
    DVT_CHECK_ENTER("peer");
    *possible = dvt_check_peer_possible(device, peer);
    return DAVIT_SUCCESS;
}

static davit_status peer_set(int device, int peer, bool enabled)
{
    DVT_CHECK_ENTER("peer");
    if (enabled && !dvt_check_peer_possible(device, peer))
        return dvt_check_services->fail(DAVIT_ERROR_UNSUPPORTED,
                                        "device %d has no path to device %d (DAVIT_CHECK_PEERS)",
                                        device, peer);
    access_enabled[device][peer] = enabled;
    return DAVIT_SUCCESS;
}

static const dvt_device_ops device_ops = {
    .query = query,
    .query_memory = query_memory,
    .select = device_select,
    .sync = device_sync,
    .peer_possible = peer_possible,
    .peer_set = peer_set,
};

static davit_status check_open(int *device_count, const dvt_services *services)
{
    dvt_check_services = services;
    const davit_status status = dvt_check_enter("open");
    if (status) {
        dvt_check_trap_clear();
        return status;
    }
    dvt_check_device_count = (int)services->setting(DVT_SETTING_CHECK_DEVICES);
    for (int device = 0; device < dvt_check_device_count; device++)
        for (int peer = 0; peer < dvt_check_device_count; peer++)
            access_enabled[device][peer] = false;
    dvt_queues_open();
    *device_count = dvt_check_device_count;
    return DAVIT_SUCCESS;
}

static void check_close(void)
{
    dvt_watch_close();
    dvt_queues_close();
    dvt_points_close();
    dvt_check_slabs_close();
    dvt_check_trap_clear();
}

static int node(int world_rank)
{
    const int ranks = (int)dvt_check_services->setting(DVT_SETTING_CHECK_NODE_RANKS);

    return ranks ? world_rank / ranks : 0;
}

const dvt_backend dvt_check_backend = {
    .abi = DVT_BACKEND_ABI,
    .version = DAVIT_VERSION_STRING,
    .name = "check",
    .open = check_open,
    .close = check_close,
    .node = node,
    .expose = dvt_check_expose,
    .device = &device_ops,
    .memory = &dvt_check_memory_ops,
    .stream = &dvt_check_stream_ops,
    .event = &dvt_check_event_ops,
    .module = &dvt_check_module_ops,
    .move = &dvt_check_move_ops,
    .exchange = &dvt_check_exchange_ops,
    .graph = &dvt_check_graph_ops,
    .watch = &dvt_check_watch_ops,
};
