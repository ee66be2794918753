/* Code objects, symbols and textures. */
#include "binding.h"
#include <inttypes.h>

_Static_assert(sizeof(davit_texture_data) == 6 * sizeof(int64_t), "as in textures.f90");

static davit_status load_code(davit_module *module, dvt_actual code)
{
    void *address = NULL;
    size_t bytes = 0;

    DVT_TRY(dvt_bytes_read(&address, &bytes, code, "code"));
    if (!dvt_on_host(address))
        return davit__fail(DAVIT_ERROR_POINTER, "code must be on the host");
    return davit_module_load_code(module, address, bytes);
}

DVT_ENTRY(module_load_code, davit_module *module, dvt_actual code)
{
    DVT_FINISH(module_load_code, load_code(module, code));
}

static davit_status copy_symbol(davit_symbol symbol, dvt_actual actual, bool to_symbol,
                                int64_t first, davit_stream stream)
{
    dvt_array array = {0};

    if (first < 1)
        return davit__fail(DAVIT_ERROR_BOUNDS, "first is %" PRId64 ", and elements count from 1",
                           first);
    DVT_TRY(davit__fortran_array(&array, actual, to_symbol ? "src" : "dst"));
    if (davit__symbol_logical_size(symbol) == sizeof(bool))
        (void)davit__fortran_as_logical(&array);
    DVT_TRY(dvt_logicals_narrow(&array, davit__symbol_logical_size(symbol), !to_symbol, stream));
    return to_symbol ? davit_symbol_write(symbol, first - 1, &array.view, stream)
                     : davit_symbol_read(&array.view, symbol, first - 1, stream);
}

#define SYMBOL_COPIES(suffix, integer)                                                        \
    DVT_ENTRY(symbol_write_##suffix, const davit_symbol *symbol, dvt_actual src,              \
              const integer *first, const davit_stream *stream)                               \
    {                                                                                         \
        DVT_FINISH(symbol_write,                                                              \
                   copy_symbol(*symbol, src, true, first ? *first : 1, DVT_STREAM(stream)));  \
    }                                                                                         \
    DVT_ENTRY(symbol_read_##suffix, dvt_actual dst, const davit_symbol *symbol,               \
              const integer *first, const davit_stream *stream)                               \
    {                                                                                         \
        DVT_FINISH(symbol_read,                                                               \
                   copy_symbol(*symbol, dst, false, first ? *first : 1, DVT_STREAM(stream))); \
    }

SYMBOL_COPIES(i4, int32_t)
SYMBOL_COPIES(i8, int64_t)

static davit_status read_address_modes(davit_address *modes, int rank, dvt_actual address)
{
    dvt_array given = {0};

    if (!address)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_descriptor_read(&given, address, "address"));

    const davit_view *list = &given.view;
    if (list->rank > 1 || (list->rank == 1 && list->extent[0] != rank))
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "address must be one mode, or one for each of %d dimensions", rank);
    for (int k = 0; k < rank && k < 3; k++)
        modes[k] = *(const int *)((const char *)list->data + k * list->stride[0]);
    return DAVIT_SUCCESS;
}

static davit_status create_texture(davit_texture *texture, dvt_actual src, dvt_actual address,
                                   const int *filter, dvt_actual normalized)
{
    davit_texture_options options = {.size = sizeof options};
    davit_view view;

    DVT_TRY(davit__fortran_view(&view, src, "src"));
    DVT_TRY(read_address_modes(options.address, view.rank, address));
    DVT_TRY(davit__fortran_flag(&options.normalized, normalized, "normalized"));
    options.filter = filter ? (davit_filter)*filter : DAVIT_FILTER_NEAREST;
    return davit_texture_create(texture, &view, &options);
}

DVT_ENTRY(texture_create, davit_texture *texture, dvt_actual src, dvt_actual address,
          const int *filter, dvt_actual normalized)
{
    DVT_FINISH(texture_create, create_texture(texture, src, address, filter, normalized));
}

DVT_ENTRY(texture_adopt, davit_texture *texture, dvt_actual data)
{
    davit_view view;
    const davit_status status = davit__fortran_view(&view, data, "data");

    DVT_FINISH(texture_adopt, status ? status : davit_texture_adopt(texture, &view));
}

DVT_ENTRY(texture_update, const davit_texture *texture, dvt_actual src, const davit_stream *stream)
{
    davit_view view;
    const davit_status status = davit__fortran_view(&view, src, "src");

    DVT_FINISH(texture_update,
               status ? status : davit_texture_update(*texture, &view, DVT_STREAM(stream)));
}
