// What the alignment search reads: up to MAX_SAMPLED views, each reduced to a few dozen *strips* of
// rows. A strip is one line of smoothed line integrals, with any per-view shift undone.
#ifndef FDK_SURVEY_STRIPS_H
#define FDK_SURVEY_STRIPS_H

#include "survey/steps.h"

// The search reads whole rows. A narrow overlap may then be read again, in more views and strips.
enum { MAX_WHOLE_SAMPLED = 192, MAX_WHOLE_STRIPS = 36, MAX_LINE_CELLS = 512 };
enum { MAX_SAMPLED = 3 * MAX_WHOLE_SAMPLED, MAX_STRIPS = 2 * MAX_WHOLE_STRIPS };

struct strips {
    int count, view_count, cells;
    int bin;              // columns in a cell
    struct range columns; // that the cells share out, from the first
    struct range rows;    // that the strips share out
    const int64_t *views;
    double most_shift_cells; // of any view
    char *lines;             // packed, by view and strip
};

// Fills the last two fields. Call strips_free either way.
bool strips_read(const struct surveyor *surveyor, struct strips *strips, struct error *error);

// A copy with `factor` cells in one.
bool strips_coarsened(const struct strips *fine, int factor, int threads, struct strips *coarse,
                      struct error *error);

void strips_free(struct strips *strips);

static inline struct range strip_rows(const struct strips *strips, int strip) {
    struct range part = even_part(strips->rows.count, strips->count, strip);
    return (struct range){strips->rows.first + part.first, part.count};
}

// Fills `cells` values.
void strip_unpack(const struct strips *strips, int view, int strip, float *line);

#endif
