/* Whether a rank that waits has another thread that could end the wait.
 *
 * Up to MPI_THREAD_FUNNELED it has none. Beyond, any thread of the user's may be about to call, and
 * MPI and the vendor have threads too. A thread counts as theirs or Davit's if its name says so, or
 * if it is older than the first communicator and has never used the MPI layer. */
#include "mpi/detector.h"
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_THREADS = 512 };

/* A program with OpenMP has it. */
int omp_in_parallel(void) __attribute__((weak));

static atomic_long bystanders[MOST_THREADS];

static long own_id(void)
{
    return syscall(SYS_gettid);
}

/* Lists the other threads, and gives their number, or -1 if that is not known. */
static int list_others(long ids[MOST_THREADS])
{
    DIR *tasks = opendir("/proc/self/task");
    const long own = own_id();
    int count = 0;

    if (!tasks)
        return -1;
    for (const struct dirent *task; count < MOST_THREADS && (task = readdir(tasks));) {
        ids[count] = strtol(task->d_name, NULL, 10);
        count += ids[count] > 0 && ids[count] != own;
    }
    closedir(tasks);
    return count < MOST_THREADS ? count : -1;
}

static void survey(void)
{
    long ids[MOST_THREADS];

    for (int k = list_others(ids); k-- > 0;)
        bystanders[k] = ids[k] == getpid() ? 0 : ids[k];
}

void dvt_threads_survey(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, survey);
}

static atomic_long *find_bystander(long id)
{
    for (atomic_long *known = bystanders; known < bystanders + MOST_THREADS; known++)
        if (*known == id)
            return known;
    return NULL;
}

void dvt_thread_note(void)
{
    static _Thread_local bool noted;
    atomic_long *known = noted ? NULL : find_bystander(own_id());

    noted = true;
    if (known)
        *known = 0;
}

static bool has_service_name(long id)
{
    char text[64];

    snprintf(text, sizeof text, "/proc/self/task/%ld/comm", id);

    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    const bool named = fgets(text, sizeof text, file) &&
                       (strcmp(text, DVT_THREAD_NAME "\n") == 0 || strncmp(text, "cuda0", 5) == 0 ||
                        strcmp(text, "cuda-EvtHandlr\n") == 0);
    fclose(file);
    return named;
}

bool dvt_thread_is_alone(void)
{
    long ids[MOST_THREADS];
    int level = MPI_THREAD_MULTIPLE;
    int is_main = 0;

    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    if (level <= MPI_THREAD_FUNNELED || !is_main)
        return is_main;
    if (omp_in_parallel && omp_in_parallel())
        return false;

    const int count = list_others(ids);
    for (int k = 0; k < count; k++)
        if (!find_bystander(ids[k]) && !has_service_name(ids[k]))
            return false;
    return count >= 0;
}
