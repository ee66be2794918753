/* Solves laplacian(u) = f in a periodic cube, by FFTs along pencils and transposes in place.
 *
 * mpicc poisson.c $(pkg-config --cflags --libs davit-mpi) -lfftw3 -lm -o poisson
 * mpirun -n 4 ./poisson
 *
 * For a GPU, take -DWITH_CUFFT -lcufft or -DWITH_HIPFFT -lhipfft instead of -lfftw3.
 *
 * One buffer holds the x, the y and the z pencils in turn, each with its own axis contiguous. */
#include "fft.h"
#include <davit_mpi.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const int64_t cells[3] = {48, 45, 50};

/* Which axis of the array x, y and z are, in each kind of pencil. */
static const int axes[3][3] = {{0, 1, 2}, {1, 0, 2}, {1, 2, 0}};

/* On z pencils, divides each mode by -|k|^2, and by the factor that two transforms bring. */
static const char source[] =
    "#include <davit_kernel.h>\n"
    "DAVIT_FUNCTION double squared(davit_index mode, davit_index n)\n"
    "{\n"
    "    const double k = (double)(2 * mode <= n ? mode : n - mode);\n"
    "    return k * k;\n"
    "}\n"
    "DAVIT_KERNEL(invert, over(z, x, y), inout(double, 4, u), value(int64_t, nx),\n"
    "             value(int64_t, ny), value(int64_t, nz))\n"
    "{\n"
    "    const double k2 = squared(x, nx) + squared(y, ny) + squared(z, nz);\n"
    "    const double factor = k2 > 0 ? -1 / (k2 * (double)(nx * ny * nz)) : 0;\n"
    "    DAVIT_AT(u, 0, z, x, y) *= factor;\n"
    "    DAVIT_AT(u, 1, z, x, y) *= factor;\n"
    "}\n";

typedef struct pencils {
    davit_box box;
    davit_view view; /* the real and the imaginary part, and then three axes */
    int axes[3];
    int64_t count;
    fft fft;
} pencils;

static void require(bool holds, const char *otherwise)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s\n", otherwise);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void try(davit_status status)
{
    require(status == DAVIT_SUCCESS, davit_last_error());
}

/* At an element of the x pencils: the answer, which has a mean of 0, or its Laplacian. */
static double exact(const davit_box *box, int64_t element, bool laplacian)
{
    double at[3];

    for (int k = 0; k < 3; element /= box->extent[k++])
        at[k] =
            2 * acos(-1) * (double)(box->first[k] + element % box->extent[k]) / (double)cells[k];

    const double phase = at[0] + 2 * at[1] - at[2];
    const double a = exp(sin(phase) / 2) - exp(-sin(phase) / 2);
    const double b = exp(sin(phase) / 2) + exp(-sin(phase) / 2);
    const double wave = sin(3 * at[0]) * cos(5 * at[2]);
    return laplacian ? 6 * (pow(cos(phase), 2) * a / 4 - sin(phase) * b / 2) - 34 * wave : a + wave;
}

static void invert_modes(const pencils *z, davit_kernel invert, davit_stream stream)
{
    const int64_t lower[] = {0, 0, z->box.first[0], z->box.first[1]};
    const davit_range range = {
        3,
        {0, lower[2], lower[3]},
        {cells[2] - 1, lower[2] + z->box.extent[0] - 1, lower[3] + z->box.extent[1] - 1}};
    davit_view n[3];

    for (int k = 0; k < 3; k++)
        try(davit_view_init(&n[k], &cells[k], DAVIT_TYPE_INT64, 0, NULL));
    try(davit_launch(invert, &range,
                     (davit_arg[]){{&z->view, lower}, {&n[0], NULL}, {&n[1], NULL}, {&n[2], NULL}},
                     4, stream));
}

static void solve(const pencils *p, const davit_transpose *turns, davit_kernel invert,
                  davit_stream stream)
{
    for (int k = 0; k < 3; k++) {
        if (k > 0)
            try(davit_transpose_exchange(turns[k - 1], &p[k].view, &p[k - 1].view,
                                         DAVIT_FLOW_FORWARD, stream));
        require(fft_run(&p[k].fft, -1), "an FFT has failed");
    }
    invert_modes(&p[2], invert, stream);
    for (int k = 2; k >= 0; k--) {
        require(fft_run(&p[k].fft, 1), "an FFT has failed");
        if (k > 0)
            try(davit_transpose_exchange(turns[k - 1], &p[k - 1].view, &p[k].view,
                                         DAVIT_FLOW_REVERSE, stream));
    }
}

/* Gives the buffer, which is as long as the largest of this rank's three boxes. */
static double *make_pencils(pencils *p, int rank, int ranks, davit_stream stream)
{
    int grid[2] = {0, 0};
    int64_t most = 0;
    double *buffer = NULL;

    MPI_Dims_create(ranks, 2, grid);
    for (int k = 0; k < 3; k++) {
        try(davit_box_init_pencil(&p[k].box, cells, k, grid, rank));
        p[k].count = p[k].box.extent[0] * p[k].box.extent[1] * p[k].box.extent[2];
        require(p[k].count > 0, "there are too many ranks for this grid");
        most = p[k].count > most ? p[k].count : most;
    }
    try(DAVIT_ALLOC(&buffer, 2 * (size_t)most, FFT_MEMORY, NULL));
    for (int k = 0; k < 3; k++) {
        int64_t extent[4] = {2};

        for (int xyz = 0; xyz < 3; xyz++) {
            p[k].axes[xyz] = 1 + axes[k][xyz];
            extent[p[k].axes[xyz]] = p[k].box.extent[xyz];
        }
        try(davit_view_init(&p[k].view, buffer, DAVIT_TYPE_DOUBLE, 4, extent));
        require(fft_create(&p[k].fft, buffer, (int)cells[k], (int)(p[k].count / cells[k]), stream),
                "an FFT could not be planned");
    }
    return buffer;
}

/* Solves, and gives this rank's largest error. */
static double run(davit_comm comm, int rank, int ranks, davit_stream stream)
{
    pencils p[3];
    davit_transpose turns[2];
    davit_module module = NULL;
    davit_kernel invert = NULL;
    double *buffer = make_pencils(p, rank, ranks, stream);
    const size_t numbers = 2 * (size_t)p->count;
    double *host = NULL;
    double error = 0;

    for (int k = 0; k < 2; k++) {
        const davit_transpose_options options = {sizeof options, p[k].axes, p[k + 1].axes};

        try(davit_transpose_create(&turns[k], comm, &p[k].box, &p[k + 1].box, &options));
    }
    try(davit_module_create(&module, source, NULL));
    try(davit_kernel_get(&invert, module, "invert"));
    try(DAVIT_ALLOC(&host, numbers, DAVIT_MEMORY_HOST, NULL));
    for (size_t k = 0; k < numbers; k++)
        host[k] = k % 2 ? 0 : exact(&p->box, (int64_t)k / 2, true);

    try(davit_memcpy(buffer, host, numbers * sizeof *host, stream));
    solve(p, turns, invert, stream);
    try(davit_memcpy(host, buffer, numbers * sizeof *host, stream));
    try(davit_stream_sync(stream));

    for (size_t k = 0; k < numbers; k++) {
        const double miss = fabs(host[k] - (k % 2 ? 0 : exact(&p->box, (int64_t)k / 2, false)));

        error = isnan(miss) ? INFINITY : fmax(error, miss);
    }
    for (int k = 0; k < 3; k++)
        fft_destroy(&p[k].fft);
    try(davit_transpose_destroy(turns[0]));
    try(davit_transpose_destroy(turns[1]));
    try(davit_module_destroy(module));
    try(davit_free(host, NULL));
    try(davit_free(buffer, NULL));
    return error;
}

int main(int argc, char **argv)
{
    davit_comm comm = NULL;
    davit_stream stream = NULL;
    int rank = 0;
    int ranks = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    try(davit_mpi_select_device(MPI_COMM_WORLD));
#ifdef FFT_BACKEND
    const char *backend = NULL;
    int device = 0;

    try(davit_backend_name(&backend));
    require(strcmp(backend, FFT_BACKEND) == 0, "this needs the " FFT_BACKEND " back end");
    try(davit_device_get(&device));
    try(davit_device_set(device)); /* the FFTs take the runtime's current device */
#endif
    try(davit_comm_create(&comm, MPI_COMM_WORLD));
    try(davit_stream_create(&stream, NULL));

    double error = run(comm, rank, ranks, stream);
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("The largest error is %.1e\n", error);
    require(error < 1e-12, "the answer is wrong");

    try(davit_stream_destroy(stream));
    try(davit_comm_destroy(comm));
    try(davit_finalize());
    return MPI_Finalize();
}
