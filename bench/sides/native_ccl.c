/* The step baseline with no host in the loop: NCCL's calls and three kernels, recorded as a graph.
 * NCCL is loaded when the case runs, so that nothing needs it to build. */
#include "../worker.h"
#include "native_step.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* What NCCL 2 fixes of its interface. Its results and enumerations are ints. */
enum { NCCL_SUM = 0, NCCL_DOUBLE = 8 };
struct nccl_id {
    char bytes[128];
};
struct nccl_comm;

static struct {
    int (*GetVersion)(int *version);
    const char *(*GetErrorString)(int result);
    int (*GetUniqueId)(struct nccl_id *id);
    int (*CommInitRank)(struct nccl_comm **comm, int count, struct nccl_id id, int rank);
    int (*CommDestroy)(struct nccl_comm *comm);
    int (*GroupStart)(void);
    int (*GroupEnd)(void);
    int (*Send)(const void *src, size_t count, int type, int peer, struct nccl_comm *comm,
                cudaStream_t stream);
    int (*Recv)(void *dst, size_t count, int type, int peer, struct nccl_comm *comm,
                cudaStream_t stream);
    int (*AllReduce)(const void *src, void *dst, size_t count, int type, int op,
                     struct nccl_comm *comm, cudaStream_t stream);
} nccl;

static struct nccl_comm *comm;
static cudaGraphExec_t graph;

#define NCCL(call)                                                            \
    do {                                                                      \
        const int nccl_result = nccl.call;                                    \
        if (nccl_result != 0)                                                 \
            fail("nccl%s gave: %s", #call, nccl.GetErrorString(nccl_result)); \
    } while (0)

static bool find(void *function, void *library, const char *name)
{
    const void *symbol = dlsym(library, name);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    return symbol != NULL;
}

#define FIND(name) find((void *)&nccl.name, library, "nccl" #name)

static bool load(void)
{
    /* One rank needs no network, and graphs that never overlap need no guard between them. */
    setenv("NCCL_SOCKET_IFNAME", "lo", 0);
    setenv("NCCL_GRAPH_MIXING_SUPPORT", "0", 0);
    void *library = dlopen("libnccl.so.2", RTLD_NOW);
    if (library && FIND(GetVersion) && FIND(GetErrorString) && FIND(GetUniqueId) &&
        FIND(CommInitRank) && FIND(CommDestroy) && FIND(GroupStart) && FIND(GroupEnd) &&
        FIND(Send) && FIND(Recv) && FIND(AllReduce))
        return true;
    note("no NCCL: %s", dlerror());
    return false;
}

/* The one rank is its own neighbour. NCCL's sum over it is only a copy. */
static void queue_iteration(const struct problem *problem)
{
    const size_t n = (size_t)problem->n, plane = (n + 2) * (n + 2);
    double *p = problem->p, *scalars = problem->scalars;
    NCCL(GroupStart());
    NCCL(Send(p + n * plane, plane, NCCL_DOUBLE, 0, comm, native_stream));
    NCCL(Recv(p, plane, NCCL_DOUBLE, 0, comm, native_stream));
    NCCL(Send(p + plane, plane, NCCL_DOUBLE, 0, comm, native_stream));
    NCCL(Recv(p + (n + 1) * plane, plane, NCCL_DOUBLE, 0, comm, native_stream));
    NCCL(GroupEnd());
    CUDA(native_apply(NULL, problem, native_stream));
    NCCL(AllReduce(scalars + OWN_PQ, scalars + PQ, 1, NCCL_DOUBLE, NCCL_SUM, comm, native_stream));
    CUDA(native_update(NULL, problem, 0, native_stream));
    NCCL(AllReduce(scalars + OWN_NEXT, scalars + NEXT, 1, NCCL_DOUBLE, NCCL_SUM, comm,
                   native_stream));
    CUDA(native_turn(problem, NULL, native_stream));
}

static bool create(struct problem *problem)
{
    struct nccl_id id;
    cudaGraph_t recorded;
    int version;
    if (!load())
        return false;
    NCCL(GetVersion(&version));
    note("NCCL %d.%d.%d", version / 10000, version / 100 % 100, version % 100);
    NCCL(GetUniqueId(&id));
    NCCL(CommInitRank(&comm, 1, id, 0));

    queue_iteration(problem); /* NCCL connects at its first call */
    CUDA(cudaStreamSynchronize(native_stream));
    CUDA(cudaStreamBeginCapture(native_stream, cudaStreamCaptureModeThreadLocal));
    queue_iteration(problem);
    CUDA(cudaStreamEndCapture(native_stream, &recorded));
    CUDA(cudaGraphInstantiateWithFlags(&graph, recorded, 0));
    CUDA(cudaGraphDestroy(recorded));
    return true;
}

static void iterate(struct problem *problem)
{
    (void)problem;
    CUDA(cudaGraphLaunch(graph, native_stream));
}

/* The communicator waits for its graphs to be gone. */
static void destroy(void)
{
    CUDA(cudaGraphExecDestroy(graph));
    NCCL(CommDestroy(comm));
}

const struct solver solver_ccl = {create, iterate, destroy, true};
