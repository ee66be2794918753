/* Source to shared object, with the system's C compiler. */
#include "backend/host/kernels.h"
#include "base/base.h"
#include "base/file.h"
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPACES " \t\n"

/* Without contraction, vector and remainder loops round alike. -Bsymbolic keeps a module's names
 * from meeting the program's, and -z defs makes a missing function a compile error. */
#define FLAGS                                                                        \
    "-std=c11 -fPIC -shared -ffp-contract=off -fno-math-errno -pipe -Wl,-Bsymbolic " \
    "-Wl,-z,defs -Werror=implicit-function-declaration -Werror=incompatible-pointer-types"

/* A GPU's run-time compiler has no system headers either. */
#define DIALECT_FLAGS "-nostdinc -DDAVIT__RUN_TIME"

/* Not -march=native: GCC fuses complex products wherever the target can, whatever it is told. */
static const char *vector_flag(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
        return "-mavx2";
#endif
    return "";
}

/* Finds the program that the first word of `command` names, as a shell would. */
static bool find_program(char path[PATH_MAX], struct stat *facts, const char *command)
{
    const int length = (int)strcspn(command, SPACES);
    const bool bare = !memchr(command, '/', (size_t)length);
    const char *search = bare ? getenv("PATH") : "";

    if (!search)
        search = "/usr/bin:/bin";
    do {
        const int part = (int)strcspn(search, ":");

        if (snprintf(path, PATH_MAX, "%.*s%s%.*s", part, search, part ? "/" : "", length, command) <
                PATH_MAX &&
            stat(path, facts) == 0 && S_ISREG(facts->st_mode) && access(path, X_OK) == 0)
            return true;
        search += part;
    } while (*search++);
    return false;
}

typedef struct compiler {
    const char *command;
    char path[PATH_MAX];
    struct stat facts;
} compiler;

static davit_status find_compiler(compiler *found)
{
    const char *chosen = davit__setting_text(DVT_SETTING_CC);
    const char *const commands[] = {*chosen ? chosen : DAVIT_DEFAULT_CC, "cc"};

    for (int k = 0; k < (*chosen ? 1 : 2); k++) {
        found->command = commands[k];
        if (find_program(found->path, &found->facts, found->command))
            return DAVIT_SUCCESS;
    }
    return davit__fail(DAVIT_ERROR_SYSTEM,
                       "kernels on the CPU need a C compiler, and \"%s\" is not found; name one "
                       "in DAVIT_CC",
                       commands[0]);
}

davit_status dvt_host_identify(char *text, size_t size, const char *flag)
{
    const char *flags = davit__setting_text(DVT_SETTING_CC_FLAGS);
    struct utsname machine;
    compiler cc;

    DVT_TRY(find_compiler(&cc));
    uname(&machine);
    /* Nodes that share a cache may differ in what -march=native means. */
    const bool native = strstr(flags, "native") || strstr(cc.command, "native");
    const int length =
        snprintf(text, size, "%s %s %s %lld %lld %s " FLAGS " %s %s %s", machine.machine,
                 native ? machine.nodename : "", cc.path, (long long)cc.facts.st_size,
                 (long long)cc.facts.st_mtime, cc.command, vector_flag(), flags, flag ? flag : "");

    return (size_t)length < size
               ? DAVIT_SUCCESS
               : davit__fail(DAVIT_ERROR_SETTING, "DAVIT_CC and DAVIT_CC_FLAGS are too long");
}

/* A command line. After a failure to allocate, it grows no more. */
typedef struct command {
    char **words;
    size_t count;
    bool failed;
} command;

static void add_part(command *line, const char *flag, const char *value, size_t length)
{
    char **words = line->failed ? NULL
                                : (char **)davit__heap_resize((void *)line->words, line->count + 2,
                                                              sizeof *words);
    const size_t bytes = strlen(flag) + length + 1;
    char *word = words ? davit__heap_alloc(bytes, 1) : NULL;

    if (words)
        line->words = words;
    if (!word) {
        line->failed = true;
        return;
    }
    (void)snprintf(word, bytes, "%s%s", flag, value);
    words[line->count++] = word;
    words[line->count] = NULL;
}

static void add(command *line, const char *flag, const char *value)
{
    add_part(line, flag, value, strlen(value));
}

static void add_words(command *line, const char *text)
{
    for (size_t length; (length = strcspn(text += strspn(text, SPACES), SPACES)); text += length)
        add_part(line, "", text, length);
}

static void free_command(command *line)
{
    while (line->count)
        davit__heap_free(line->words[--line->count]);
    davit__heap_free((void *)line->words);
}

/* What the compiler's two runs have in common. */
static void begin_command(command *line, const compiler *cc, const dvt_scratch *scratch,
                          const dvt_source *source, const char *flag)
{
    char path[PATH_MAX];

    add_words(line, cc->command);
    add_words(line, FLAGS);
    add_words(line, source->in_dialect ? DIALECT_FLAGS : "");
    add_words(line, vector_flag());
    add(line, "-I", scratch->directory);
    add_words(line, davit__setting_text(DVT_SETTING_CC_FLAGS));
    add_words(line, flag ? flag : "");
    for (const char *const *define = source->defines; define && *define; define++)
        add(line, "-D", *define);
    for (const char *const *include = source->include_paths; include && *include; include++)
        add(line, **include == '/' ? "-I" : "-I./", *include);
    add(line, "", dvt_scratch_path(path, scratch, "davit-source.c"));
}

/* The environment in which the compiler speaks English. */
static void add_environment(command *variables)
{
    add(variables, "LC_ALL=", "C");
    for (char **variable = environ; variable && *variable; variable++)
        if (strncmp(*variable, "LC_ALL=", 7) != 0)
            add(variables, "", *variable);
}

static davit_status spawn(pid_t *child, const compiler *cc, const command *line,
                          char *const *variables, const char *log)
{
    posix_spawn_file_actions_t files;
    int error = posix_spawn_file_actions_init(&files);

    if (!error) {
        error = posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
        if (!error)
            error = posix_spawn_file_actions_addopen(&files, 1, log, O_WRONLY | O_CREAT, 0600);
        if (!error)
            error = posix_spawn_file_actions_adddup2(&files, 1, 2);
        if (!error)
            error = posix_spawn(child, cc->path, &files, NULL, line->words, variables);
        posix_spawn_file_actions_destroy(&files);
    }
    return error
               ? davit__fail(DAVIT_ERROR_SYSTEM, "cannot run \"%s\": %s", cc->path, strerror(error))
               : DAVIT_SUCCESS;
}

static int outcome_of(pid_t child)
{
    int outcome = 0;

    while (child && waitpid(child, &outcome, 0) < 0 && errno == EINTR)
        ;
    return outcome;
}

/* The run that makes the code, and beside it the one that portable.c reads. */
typedef struct runs {
    command build;
    command review; /* empty for a source that is not in the dialect, or has passed */
    command english;
} runs;

static davit_status run(const compiler *cc, const runs *both, const dvt_scratch *scratch)
{
    char path[PATH_MAX];
    pid_t builder = 0, reviewer = 0;
    davit_status status = DAVIT_SUCCESS;

    DVT_TRY(
        spawn(&builder, cc, &both->build, environ, dvt_scratch_path(path, scratch, "davit-log")));
    if (both->review.count)
        status = spawn(&reviewer, cc, &both->review, both->english.words,
                       dvt_scratch_path(path, scratch, "davit-review"));
    const int outcome = outcome_of(builder);

    outcome_of(status == DAVIT_SUCCESS ? reviewer : 0);
    DVT_TRY(status);
    if (WIFSIGNALED(outcome))
        return davit__fail(DAVIT_ERROR_COMPILE, "\"%s\" was ended by signal %d", cc->path,
                           WTERMSIG(outcome));
    /* A program that ignores SIGCHLD gets no outcome, so the image's presence decides too. */
    if (outcome || access(dvt_scratch_path(path, scratch, "davit-image.so"), F_OK) != 0)
        return davit__fail(DAVIT_ERROR_COMPILE, "\"%s\" made no code, and ended with status %d",
                           cc->path, WEXITSTATUS(outcome));
    return DAVIT_SUCCESS;
}

static davit_status write_text(const dvt_scratch *scratch, const char *name, const char *text)
{
    return dvt_scratch_append(scratch, name, text, strlen(text));
}

/* A #line directive gives the source its name in messages, and the pragma makes an error within
 * one of the dialect's macros point at the line that used it. */
static davit_status write_source(const dvt_scratch *scratch, const dvt_source *source)
{
    dvt_text text = {0};

    dvt_text_add_origin(&text, source->name);
    dvt_text_add(&text, source->text);
    const davit_status status =
        text.failed ? DAVIT_ERROR_OUT_OF_MEMORY : write_text(scratch, "davit-source.c", text.data);

    davit__heap_free(text.data);
    DVT_TRY(status);
    for (size_t k = 0; k < source->header_count; k++)
        DVT_TRY(write_text(scratch, source->headers[k].name, source->headers[k].text));
    DVT_TRY(write_text(scratch, "davit_kernel.h", "#pragma GCC system_header\n"));
    return write_text(scratch, "davit_kernel.h", source->dialect);
}

/* Puts what the second run found at the start of the log. */
static davit_status review(char **log, const dvt_scratch *scratch, const dvt_source *source)
{
    char path[PATH_MAX], *report;
    dvt_text errors = {0};
    size_t bytes;

    DVT_TRY(
        dvt_file_read(&report, &bytes, AT_FDCWD, dvt_scratch_path(path, scratch, "davit-review")));
    dvt_portable_errors(&errors, report, source->text);
    davit__heap_free(report);
    if (errors.length)
        dvt_text_add(&errors, *log);
    if (errors.failed || !errors.length) {
        davit__heap_free(errors.data);
        return errors.failed ? DAVIT_ERROR_OUT_OF_MEMORY : DAVIT_SUCCESS;
    }
    davit__heap_free(*log);
    *log = errors.data;
    return davit__fail(DAVIT_ERROR_COMPILE, "%s is not in the dialect", source->name);
}

static davit_status compile_in(void **image, size_t *bytes, char **log, const compiler *cc,
                               const runs *both, const dvt_scratch *scratch,
                               const dvt_source *source)
{
    char path[PATH_MAX], *code;
    size_t log_bytes;

    if (both->build.failed || both->review.failed || both->english.failed)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(write_source(scratch, source));
    const davit_status status = run(cc, both, scratch);

    if (status == DAVIT_ERROR_SYSTEM)
        return status;
    DVT_TRY(dvt_file_read(log, &log_bytes, AT_FDCWD, dvt_scratch_path(path, scratch, "davit-log")));
    DVT_TRY(status);
    if (both->review.count)
        DVT_TRY(review(log, scratch, source));
    DVT_TRY(
        dvt_file_read(&code, bytes, AT_FDCWD, dvt_scratch_path(path, scratch, "davit-image.so")));
    *image = code;
    return DAVIT_SUCCESS;
}

davit_status dvt_host_compile(void **image, size_t *bytes, char **log, const dvt_source *source,
                              const char *flag)
{
    char path[PATH_MAX];
    compiler cc;
    dvt_scratch scratch;
    runs both = {0};

    *log = NULL;
    DVT_TRY(find_compiler(&cc));
    DVT_TRY(dvt_scratch_open(&scratch));
    begin_command(&both.build, &cc, &scratch, source, flag);
    add(&both.build, "-o", dvt_scratch_path(path, &scratch, "davit-image.so"));
    add(&both.build, "-l", "m");
    /* The text of a marked loop is no one's to correct. */
    if (source->in_dialect && !source->accepted &&
        !strstr(source->text, "#define DAVIT__FORTRAN\n")) {
        begin_command(&both.review, &cc, &scratch, source, flag);
        add_words(&both.review, dvt_portable_flags);
        add_environment(&both.english);
    }
    const davit_status status = compile_in(image, bytes, log, &cc, &both, &scratch, source);

    free_command(&both.build);
    free_command(&both.review);
    free_command(&both.english);
    dvt_scratch_close(&scratch);
    return status;
}
