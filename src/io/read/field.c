#include "io/read/field.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "io/read/raw_check.h"
#include "io/read/selected.h"
#include "io/read/series.h"
#include "io/read/stack.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BAND_PIXELS = 256 * 1024 };

struct adding {
    struct field_sum *sum;
    struct reader *images;
    int64_t band_rows;
};

// A pattern takes all that it matches.
static bool add_named(const struct series_search *search, const struct path_list *names,
                      enum role role, struct path_list *files, struct error *error) {
    // "white_oak_001" may lie beside "white_oak_flat_1", so a name that leaves no doubt wins.
    struct name_role wanted = {ROLE_VIEW, false};
    for (int64_t i = 0; i < names->count; i++) {
        struct name_role named = role_of_name(names->paths[i]);
        if (named.role == role)
            wanted = (struct name_role){role, wanted.certain || named.certain};
    }
    for (int64_t i = 0; i < names->count; i++) {
        const char *name = names->paths[i];
        struct name_role named = role_of_name(name);
        bool taken = search->pattern ||
                     (wanted.role == role ? named.role == role && named.certain == wanted.certain
                                          : !named.certain);
        char path[MAX_TEXT_BYTES];
        if (taken &&
            !(path_join(search->folder, name, path, error) && path_list_add(files, path, error)))
            return false;
    }
    return true;
}

bool field_find(const char *path, enum role role, struct path_list *files, struct error *error) {
    char folder[MAX_TEXT_BYTES];
    struct series_search search = {.folder = path};
    if (path_is_pattern(path)) {
        path_folder(path, folder);
        search = (struct series_search){.folder = folder, .pattern = path_name(path)};
    } else if (!path_is_folder(path)) {
        return path_list_add(files, path, error);
    }
    struct path_list names = {0};
    bool ok = stack_list(&search, &names, error) && add_named(&search, &names, role, files, error);
    path_list_free(&names);
    const char *kind = role == ROLE_FLAT ? "flat" : "dark";
    return ok && (files->count > 0 ||
                  FAIL(error, STATUS_INPUT, "--%s %s: there are no %s images", kind, path, kind));
}

bool field_is_in(const char *folder, enum role role) {
    struct path_list names = {0};
    struct error ignored;
    bool found = false,
         listed = stack_list(&(struct series_search){.folder = folder}, &names, &ignored);
    for (int64_t i = 0; listed && i < names.count; i++) {
        struct name_role named = role_of_name(names.paths[i]);
        found |= named.role == role && named.certain;
    }
    path_list_free(&names);
    return found;
}

static bool add_band(void *context, int64_t index, int worker, struct error *error) {
    (void)worker;
    const struct adding *adding = context;
    struct stack_shape shape = adding->images->shape;
    struct range rows = {index * adding->band_rows, 0};
    rows.count = min_i64(adding->band_rows, shape.rows - rows.first);
    int64_t pixels = rows.count * shape.columns;
    double *sums = adding->sum->sums + rows.first * shape.columns;
    int32_t *counts = adding->sum->counts + rows.first * shape.columns;
    float *values = allocate(pixels, sizeof *values, error);
    bool ok = values;
    for (int64_t view = 0; ok && view < shape.views; view++) {
        ok = reader_read_floats(adding->images, view, rows, values, error);
#pragma omp simd
        for (int64_t i = 0; i < pixels; i++) {
            bool finite = values[i] - values[i] == 0;
            sums[i] += finite ? values[i] : 0;
            counts[i] += finite;
        }
    }
    free(values);
    return ok;
}

bool field_add(struct field_sum *sum, struct reader *stack, const char *name,
               const struct selection *selection, int threads, struct error *error) {
    struct stack_shape shape = stack->shape, selected = selection->selected;
    if (shape.columns != selection->stored.columns || shape.rows != selection->stored.rows) {
        reader_close(stack);
        return FAIL(error, STATUS_INPUT,
                    "%s is %" PRId64 " x %" PRId64 ", but the views are %" PRId64 " x %" PRId64,
                    name, shape.columns, shape.rows, selection->stored.columns,
                    selection->stored.rows);
    }
    struct adding adding = {sum, selected_open(stack, selection, error), selected.rows};
    if (!adding.images)
        return false;
    if (!adding.images->whole_images)
        adding.band_rows = divide_up(BAND_PIXELS, selected.columns);
    if (sum->images == 0) {
        sum->sums = allocate(selected.columns * selected.rows, sizeof *sum->sums, error);
        sum->counts = allocate(selected.columns * selected.rows, sizeof *sum->counts, error);
    }
    sum->images += shape.views;
    int64_t bands = divide_up(selected.rows, adding.band_rows);
    bool ok = sum->sums && sum->counts && parallel_for(threads, bands, add_band, &adding, error);
    reader_close(adding.images);
    return ok;
}

bool field_add_files(struct field_sum *sum, const struct path_list *files,
                     const struct settings *settings, const struct selection *selection,
                     struct path_list *inputs, struct error *error) {
    int64_t raw_views = settings->raw_type.origin == ORIGIN_DEFAULT ? 1 : 0;
    for (int64_t i = 0; i < files->count; i++) {
        const char *path = files->paths[i];
        struct stack stack;
        struct reader *reader = stack_open(path, settings, raw_views, &stack, inputs, error);
        if (reader && stack.format == STACK_RAW &&
            !raw_check_pixels(reader, path, settings, error)) {
            reader_close(reader);
            return false;
        }
        if (!reader ||
            !field_add(sum, reader, path, selection, (int)settings->threads.value, error))
            return false;
    }
    return true;
}

float *field_mean(const struct field_sum *sum, const struct selection *selection,
                  struct error *error) {
    int64_t pixels = selection->selected.columns * selection->selected.rows;
    float *mean = allocate(pixels, sizeof *mean, error);
    for (int64_t i = 0; mean && i < pixels; i++)
        mean[i] = sum->counts[i] ? (float)(sum->sums[i] / sum->counts[i]) : NAN;
    return mean;
}

void field_sum_free(struct field_sum *sum) {
    free(sum->sums);
    free(sum->counts);
    *sum = (struct field_sum){0};
}
