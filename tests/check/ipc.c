/* The rules of IPC on check, through the table. A child exports, and its parent imports. */
#include "tests/check/harness.h"

#include <sys/socket.h>

enum { SLAB_BYTES = 4096, OFFSET = 1024 };

static const dvt_queue on_default = {NULL, 0};
static int line[2]; /* the parent's end, and the child's */
static unsigned char handle[DVT_IPC_BYTES];
static char *slab;

static void tell(int end)
{
    assert_int_equal(write(end, handle, sizeof handle), sizeof handle);
}

static void hear(int end)
{
    assert_int_equal(read(end, handle, sizeof handle), sizeof handle);
}

static void copy_int(void *dst, const void *src)
{
    assert_ok(table()->memory->copy(dst, src, sizeof(int), on_default));
    assert_ok(table()->stream->sync(on_default));
}

static void export_slab(void)
{
    assert_ok(table()->memory->alloc((void **)&slab, SLAB_BYTES, DAVIT_MEMORY_DEVICE, 0));
    assert_ok(table()->watch->born(slab + OFFSET, sizeof(int), "field", NULL));
    assert_ok(table()->memory->ipc_export(handle, slab, 0));
}

static void free_slab(void)
{
    table()->memory->free(slab, DAVIT_MEMORY_DEVICE, 0);
}

static void hand_over(void)
{
    tell(line[1]);
    hear(line[1]);
}

static void start_exporter(child *c, void (*body)(void))
{
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, line), 0);
    child_start(c, body);
    close(line[1]);
    hear(line[0]);
}

static void end_exporter(child *c)
{
    tell(line[0]);
    child_wait(c);
    close(line[0]);
}

static char *import(int device)
{
    void *mapped;

    assert_ok(table()->memory->ipc_open(&mapped, handle, device));
    return mapped;
}

static void send_7_and_expect_8(void)
{
    int value = 7;

    export_slab();
    copy_int(slab + OFFSET, &value);
    hand_over();
    copy_int(&value, slab + OFFSET);
    assert_int_equal(value, 8);
    free_slab();
}

static void both_sides_see_one_memory_once_a_device(void **state)
{
    (void)state;
    int value = 0;
    void *again;
    child c;

    start_exporter(&c, send_7_and_expect_8);
    char *first = import(0), *second = import(1);
    assert_error(table()->memory->ipc_open(&again, handle, 0), DAVIT_ERROR_RUNTIME, "already open");
    copy_int(&value, first + OFFSET);
    value++;
    copy_int(second + OFFSET, &value);
    table()->memory->ipc_close(first, 0);
    table()->memory->ipc_close(second, 1);
    end_exporter(&c);
    assert_exited(&c, 0);
}

static void only_bases_are_exported_and_only_others_open_them(void **state)
{
    (void)state;
    const dvt_memory_ops *memory = table()->memory;
    void *pinned, *mapped;

    export_slab();
    assert_error(memory->ipc_open(&mapped, handle, 0), DAVIT_ERROR_RUNTIME, "this process's own");
    assert_error(memory->ipc_export(handle, slab + OFFSET, 0), DAVIT_ERROR_RUNTIME, "not the base");
    assert_ok(memory->alloc(&pinned, SLAB_BYTES, DAVIT_MEMORY_PINNED, 0));
    assert_error(memory->ipc_export(handle, pinned, 0), DAVIT_ERROR_RUNTIME, "not the base");
    memset(handle, 0, sizeof handle);
    assert_error(memory->ipc_open(&mapped, handle, 0), DAVIT_ERROR_RUNTIME, "not from the check");
    memory->free(pinned, DAVIT_MEMORY_PINNED, 0);
    free_slab();
}

static void export_then_free(void)
{
    export_slab();
    hand_over();
    free_slab();
}

static void freeing_a_mapped_slab_stops_the_exporter(void **state)
{
    (void)state;
    child c;

    start_exporter(&c, export_then_free);
    char *mapped = import(0);
    end_exporter(&c);
    table()->memory->ipc_close(mapped, 0);
    assert_stopped(&c, "is freed while another process maps it");
}

static void another_device_needs_peer_access(void **state)
{
    (void)state;
    void *mapped;
    child c;

    assert_ok(davit_setting_set("CHECK_PEERS", "none"));
    start_exporter(&c, export_then_free);
    assert_error(table()->memory->ipc_open(&mapped, handle, 1), DAVIT_ERROR_RUNTIME, "no peer");
    end_exporter(&c);
    assert_exited(&c, 0);
}

static void export_then_replace(void)
{
    export_slab();
    free_slab();
    assert_ok(table()->memory->alloc((void **)&slab, SLAB_BYTES, DAVIT_MEMORY_DEVICE, 0));
    hand_over();
}

static void a_stale_handle_does_not_open_the_next_slab(void **state)
{
    (void)state;
    void *mapped;
    child c;

    start_exporter(&c, export_then_replace);
    assert_error(table()->memory->ipc_open(&mapped, handle, 0), DAVIT_ERROR_RUNTIME, "been freed");
    end_exporter(&c);
    assert_exited(&c, 0);
}

static void export_then_finalize(void)
{
    export_slab();
    copy_int(slab + OFFSET, &(int){7});
    assert_ok(davit_finalize());
    assert_int_equal(davit__heap_live() + davit__check_objects(), 0);
    hand_over();
}

static davit_ipc_handle export_int(int value)
{
    davit_ipc_handle made;
    int *field = allocate(sizeof value, DAVIT_MEMORY_DEVICE, NULL, NULL);

    assert_ok(davit_memcpy(field, &value, sizeof value, NULL));
    assert_ok(davit_ipc_export(&made, field));
    return made;
}

static void send_an_export_of_7(void)
{
    const davit_ipc_handle made = export_int(7);

    tell(line[1]);
    assert_int_equal(write(line[1], &made, sizeof made), sizeof made);
    hear(line[1]);
}

static void a_forked_child_is_another_exporter(void **state)
{
    (void)state;
    davit_ipc_handle named = export_int(1);
    void *mapped;
    int value = 0;
    child c;

    assert_ok(davit_ipc_release(&named));
    start_exporter(&c, send_an_export_of_7);
    assert_int_equal(read(line[0], &named, sizeof named), sizeof named);
    assert_ok(davit_ipc_import(&mapped, &named));
    assert_ok(davit_memcpy(&value, mapped, sizeof value, NULL));
    assert_ok(davit_ipc_close(mapped));
    end_exporter(&c);
    assert_exited(&c, 0);
    assert_int_equal(value, 7);
}

static void an_exported_slab_outlives_the_library(void **state)
{
    (void)state;
    int value = 0;
    child c;

    start_exporter(&c, export_then_finalize);
    char *mapped = import(0);
    copy_int(&value, mapped + OFFSET);
    table()->memory->ipc_close(mapped, 0);
    end_exporter(&c);
    assert_exited(&c, 0);
    assert_int_equal(value, 7);
}

static void write_to_the_field(void)
{
    const int value = 1;

    hear(line[1]);
    copy_int(import(0) + OFFSET, &value);
}

/* Here the child imports, since it is the one to be stopped. */
static void an_importer_cannot_write_to_a_freed_allocation(void **state)
{
    (void)state;
    child c;

    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, line), 0);
    child_start(&c, write_to_the_field);
    close(line[1]);
    export_slab();
    table()->watch->died(slab + OFFSET, NULL);
    end_exporter(&c);
    free_slab();
    assert_stopped(&c, "the freed allocation \"field\" (4 bytes on device 0, mapped by IPC)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        check_test(both_sides_see_one_memory_once_a_device),
        check_test(only_bases_are_exported_and_only_others_open_them),
        check_test(freeing_a_mapped_slab_stops_the_exporter),
        check_test(another_device_needs_peer_access),
        check_test(a_stale_handle_does_not_open_the_next_slab),
        check_test(a_forked_child_is_another_exporter),
        check_test(an_exported_slab_outlives_the_library),
        check_test(an_importer_cannot_write_to_a_freed_allocation),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
