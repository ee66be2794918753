/* Migration of particles in Fortran arrays. */
#include "arguments.h"
#include <limits.h>

static davit_status read_plan(int **list, int *count, davit_migration_options *options,
                              dvt_actual ranks, dvt_actual room, dvt_actual components_first)
{
    if (ranks->dim[0].extent > INT_MAX)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "there are too many ranks");
    *count = ranks->dim[0].extent > 0 ? (int)ranks->dim[0].extent : 0;
    DVT_TRY(davit__fortran_integers(&options->room, 1, room, "room"));
    DVT_TRY(davit__fortran_flag(&options->components_first, components_first, "components_first"));
    *list = davit__heap_alloc((size_t)*count, sizeof **list);
    return *list ? davit__fortran_ints(*list, *count, ranks, INT_MIN, "ranks")
                 : DAVIT_ERROR_OUT_OF_MEMORY;
}

DVT_ENTRY(migration_create, davit_migration *migration, const davit_comm *comm, dvt_actual ranks,
          dvt_actual room, dvt_actual components_first)
{
    davit_migration_options options = {.size = sizeof options};
    int *list = NULL;
    int count = 0;
    davit_status status = read_plan(&list, &count, &options, ranks, room, components_first);

    if (status == DAVIT_SUCCESS)
        status = davit_migration_create(migration, *comm, count, list, &options);
    else
        DVT_JOIN_TO_FAIL(davit_migration_create(migration, *comm, 1, NULL, NULL));
    davit__heap_free(list);
    DVT_FINISH(migration_create, status);
}

DVT_ENTRY(migration_exchange, const davit_migration *migration, dvt_actual count,
          dvt_actual destinations, DVT_FIELD_PARAMETERS, const davit_stream *stream,
          dvt_actual fields)
{
    const dvt_actual plain[] = {DVT_FIELDS};
    dvt_fields read;
    davit_view number;
    davit_view ranks;
    davit_status status = dvt_fields_read(&read, plain, fields);

    if (status == DAVIT_SUCCESS)
        status = davit__fortran_view(&number, count, "count");
    if (status == DAVIT_SUCCESS)
        status = davit__fortran_view(&ranks, destinations, "destinations");
    if (status == DAVIT_SUCCESS)
        status = davit_migration_exchange(*migration, &number, &ranks, read.views, read.count,
                                          DVT_STREAM(stream));
    else
        DVT_JOIN_TO_FAIL(
            davit_migration_exchange(*migration, NULL, NULL, NULL, 1, DVT_STREAM(stream)));
    dvt_fields_release(&read);
    DVT_FINISH(migration_exchange, status);
}

DVT_ENTRY(migration_needed, int64_t *length, const davit_migration *migration, int64_t *room)
{
    DVT_FINISH(migration_needed, davit_migration_needed(length, room, *migration));
}

DVT_ENTRY(migration_collect, const davit_migration *migration, dvt_actual count,
          DVT_FIELD_PARAMETERS, const davit_stream *stream, dvt_actual fields)
{
    const dvt_actual plain[] = {DVT_FIELDS};
    dvt_fields read;
    davit_view number;
    davit_status status = dvt_fields_read(&read, plain, fields);

    if (status == DAVIT_SUCCESS)
        status = davit__fortran_view(&number, count, "count");
    if (status == DAVIT_SUCCESS)
        status = davit_migration_collect(*migration, &number, read.views, read.count,
                                         DVT_STREAM(stream));
    dvt_fields_release(&read);
    DVT_FINISH(migration_collect, status);
}
