#include "io/write/formats.h"

#include "io/write/headers.h"
#include "io/write/output.h"

#include <string.h>

static const struct output_format formats[] = {
    [FORMAT_RAW] = {".raw", ".raw .dat .mhd", &single_file_store, true, ".mhd", ".raw", print_mhd,
                    mhd_can_name},
    [FORMAT_MHA] = {".mha", ".mha", &single_file_store, .takes_projections = false},
    [FORMAT_NRRD] = {".nrrd", ".nrrd", &single_file_store, .takes_projections = false},
    [FORMAT_VGI] = {".vgi", ".vgi .vol", &single_file_store, false, ".vgi", ".vol", print_vgi,
                    vgi_can_name},
    [FORMAT_TIFF] = {".tif", ".tif .tiff", &single_file_store, .takes_projections = true},
    [FORMAT_TIFF_SLICES] = {"/", NULL, &tiff_slices_store, .takes_projections = true},
    [FORMAT_ZARR] = {".zarr", ".zarr", &zarr_store, .takes_projections = false},
};

const struct output_format *output_format(enum format format) {
    return &formats[format];
}

const char *output_suffix(enum format format) {
    return formats[format].suffix;
}

void output_name(const struct settings *settings, char name[MAX_TEXT_BYTES]) {
    size_t length = strlen(settings->output.value);
    while (length > 1 && settings->output.value[length - 1] == '/')
        length--;
    snprintf(name, MAX_TEXT_BYTES, "%.*s", (int)length, settings->output.value);
}

// -1 if the name says nothing.
static int format_of_name(const struct settings *settings) {
    char name[MAX_TEXT_BYTES];
    output_name(settings, name);
    bool has_slash = strcmp(name, settings->output.value) != 0;
    for (int format = 0; format < COUNT_OF(formats); format++)
        if (formats[format].extensions && path_has_extension(name, formats[format].extensions) &&
            (!has_slash || formats[format].store->owns))
            return format;
    return has_slash || path_is_folder(name) ? FORMAT_TIFF_SLICES : -1;
}

static bool settle_format(struct settings *settings, struct error *error) {
    const char *name = settings->output.value;
    int named = format_of_name(settings), stated = settings->format.value;
    if (settings->format.origin != ORIGIN_DEFAULT) {
        if (named < 0 || named == stated || (named == FORMAT_TIFF_SLICES && stated == FORMAT_ZARR))
            return true;
        return FAIL(error, STATUS_USAGE,
                    "%s is not a name for that --format; end it in %s, or leave --format out", name,
                    formats[stated].suffix);
    }
    if (named < 0)
        return FAIL(error, STATUS_USAGE,
                    "the name %s gives no format; end it in .raw, .dat, .mha, .nrrd, .vgi, .tif or "
                    ".zarr, or in / for TIFF slices",
                    name);
    settings->format.value = named;
    return true;
}

bool output_settle(struct settings *settings, bool projections, struct error *error) {
    const char *name = settings->output.value;
    if (!name[0])
        return FAIL(error, STATUS_USAGE, "there is no output; name one with -o");
    if (!settle_format(settings, error))
        return false;
    const struct output_format *format = &formats[settings->format.value];
    if (projections && (!format->takes_projections || path_has_extension(name, ".mhd")))
        return FAIL(error, STATUS_USAGE,
                    "%s cannot hold projections; end the name in .dat, .raw or .tif, or in / for "
                    "a folder of TIFFs",
                    name);
    if (!projections && format->print_header && strpbrk(path_name(name), "\n\r"))
        return FAIL(error, STATUS_USAGE,
                    "%s has a line break in its name, which a %s file cannot refer to; choose "
                    "another name",
                    name, format->header_extension);
    return projections || encoding_check(settings, error);
}

bool output_needs_window(const struct settings *settings) {
    int type = settings->output_type.value;
    return (type == OUTPUT_U16 || type == OUTPUT_U8) && settings->window.count == 0;
}

struct output_needs output_needs(const struct output_request *request) {
    struct content content =
        content_make(request->settings, &request->grid, request->projections, (double[]){0, 1});
    const struct store_kind *store = formats[content.format].store;
    bool has_size = content_slice_bytes(&content) > 0 && content.grid.size[2] > 0;
    return (struct output_needs){has_size ? store->disk_bytes(&content) : 0, store->slice_multiple,
                                 store->scratch_bytes};
}
