/* The timeline: a JSON array of Chrome's trace events. Every write ends with the closing bracket,
 * which the next one replaces, so the file is valid whenever the process ends. */
#include "core/trace/escape.h"
#include "core/trace/parts.h"
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRAILER "\n]\n"

enum { TEXT_BYTES = 1024, EVENT_BYTES = 4096, BUFFER_BYTES = 65536 };
static const int64_t longest_in_buffer = 1000000000;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_output file = {.setting = DVT_SETTING_TIMELINE, .suffix = "json", .descriptor = -1};
static atomic_bool is_open;
static long process;
static pid_t owner; /* a forked child has the buffer too, and must not write it */
static char buffer[BUFFER_BYTES + sizeof TRAILER];
static size_t buffered;
static int64_t flushed_at;

static void flush(void)
{
    memcpy(buffer + buffered, TRAILER, sizeof TRAILER);
    if (getpid() == owner)
        dvt_output_write(&file, buffer, buffered + strlen(TRAILER), strlen(TRAILER));
    buffered = 0;
    flushed_at = dvt_now();
}

davit_status dvt_timeline_open(void)
{
    DVT_TRY(dvt_output_open(&file));
    if (file.descriptor < 0)
        return DAVIT_SUCCESS;
    process = dvt_process_number();
    owner = getpid();
    if (file.length == 0)
        buffered = (size_t)snprintf(buffer, BUFFER_BYTES,
                                    "[\n{\"ph\":\"M\",\"pid\":%ld,\"name\":\"process_name\","
                                    "\"args\":{\"name\":\"davit %ld\"}}",
                                    process, process);
    flush();
    is_open = true;
    return file.error ? dvt_timeline_close() : DAVIT_SUCCESS;
}

davit_status dvt_timeline_close(void)
{
    pthread_mutex_lock(&lock);
    if (is_open)
        flush();
    is_open = false;
    pthread_mutex_unlock(&lock);
    return dvt_output_close(&file);
}

/* For programs that end without davit_finalize(). */
__attribute__((destructor)) static void flush_at_exit(void)
{
    if (!is_open || getpid() != owner)
        return;
    pthread_mutex_lock(&lock);
    if (is_open)
        flush();
    pthread_mutex_unlock(&lock);
}

bool dvt_timeline_is_open(void)
{
    return atomic_load_explicit(&is_open, memory_order_relaxed);
}

/* An event has room for its three texts at their longest. */
typedef struct event {
    char text[EVENT_BYTES];
    size_t length;
} event;

static void add_text(event *to, const char *key, const char *text)
{
    to->length += (size_t)sprintf(to->text + to->length, "%s:\"", key);
    to->length += dvt_escape(to->text + to->length, TEXT_BYTES, text, true);
    to->text[to->length++] = '"';
}

/* In microseconds. Integers keep the locale's decimal comma out. */
static void add_time(event *to, const char *key, int64_t nanoseconds)
{
    to->length += (size_t)sprintf(to->text + to->length, "%s:%" PRId64 ".%03d", key,
                                  nanoseconds / 1000, (int)(nanoseconds % 1000));
}

static void describe(event *to, const dvt_mark *mark)
{
    static _Thread_local long thread;

    if (!thread)
        thread = syscall(SYS_gettid);
    to->length =
        (size_t)sprintf(to->text, ",\n{\"ph\":\"%c\",\"pid\":%ld,\"tid\":%ld,\"cat\":\"%s\"",
                        mark->phase, process, thread, mark->category);
    add_time(to, ",\"ts\"", mark->start);
    if (mark->phase == 'X')
        add_time(to, ",\"dur\"", mark->duration);
    if (mark->name)
        add_text(to, ",\"name\"", mark->name);
    if (mark->arguments) {
        add_text(to, ",\"args\":{\"arguments\"", mark->arguments);
        add_text(to, ",\"result\"", mark->result);
        to->text[to->length++] = '}';
    }
    to->text[to->length++] = '}';
}

void dvt_timeline_add(const dvt_mark *mark)
{
    event added;

    describe(&added, mark);
    pthread_mutex_lock(&lock);
    if (is_open) {
        memcpy(buffer + buffered, added.text, added.length);
        buffered += added.length;
        if (buffered > BUFFER_BYTES - EVENT_BYTES ||
            mark->start + mark->duration - flushed_at > longest_in_buffer)
            flush();
    }
    pthread_mutex_unlock(&lock);
}
