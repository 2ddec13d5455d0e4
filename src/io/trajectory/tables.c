#include "io/trajectory/tables.h"

#include "base/memory.h"
#include "base/paths.h"
#include "base/text.h"
#include "geometry/pose.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { POSE_NUMBERS = 12, MATRIX_COLUMNS = 4 };

// Whether the first of two columns counts the views and the second varies. "0,0", "1,0", "2,0" is
// a list with decimal commas.
static bool is_numbered(const struct number_table *pairs) {
    const double *values = pairs->values;
    bool varies = false;
    for (int64_t row = 0; row < pairs->rows; row++) {
        if (values[2 * row] != values[0] + (double)row)
            return false;
        varies |= values[2 * row + 1] != values[1];
    }
    return varies && (values[0] == 0 || values[0] == 1);
}

// Reading both widths at once finds the line that fits neither.
static bool refuse_angles(const char *path, struct number_table *table, struct error *error) {
    return text_read_table(path, 1, 2, MAX_VIEWS, table, error) &&
           FAIL(error, STATUS_INPUT,
                "%s has two columns, but the first does not count the views; give one angle on "
                "each line",
                path);
}

// As a row vector is saved.
static bool read_angle_row(const char *path, struct number_table *table) {
    struct error ignored;
    if (!text_read_table(path, 3, MAX_VIEWS, 1, table, &ignored))
        return false;
    *table = (struct number_table){table->columns, 1, table->values};
    return true;
}

static bool read_angle_column(const char *path, struct number_table *table, struct error *error) {
    struct number_table pairs;
    struct error ignored;
    bool single = text_read_table(path, 1, 1, MAX_VIEWS, table, error);
    if (!text_read_table(path, 2, 2, MAX_VIEWS, &pairs, &ignored) || !is_numbered(&pairs)) {
        free(pairs.values);
        return single || read_angle_row(path, table) || refuse_angles(path, table, error);
    }
    free(table->values);
    *table = pairs;
    for (int64_t row = 0; row < pairs.rows; row++)
        table->values[row] = pairs.values[2 * row + 1];
    return !single || FAIL(error, STATUS_INPUT,
                           "%s: each comma may be a decimal comma or may follow the view's number; "
                           "use decimal points, or separate with semicolons",
                           path);
}

bool angles_read(const char *path, double **angles_deg, int64_t *count, struct error *error) {
    struct number_table table;
    bool ok = read_angle_column(path, &table, error);
    *angles_deg = table.values;
    *count = table.rows;
    if (!ok)
        return false;
    double least = INFINITY, most = -INFINITY;
    for (int64_t view = 0; view < table.rows; view++) {
        least = fmin(least, table.values[view]);
        most = fmax(most, table.values[view]);
    }
    if (seem_radians(table.rows, most - least))
        return FAIL(error, STATUS_INPUT,
                    "the angles in %s span only %s, so they seem to be radians; give degrees", path,
                    number_text(round(100 * (most - least)) / 100).text);
    return true;
}

// Whether the first line is a title such as "row;column" or "shift_y, shift_x".
static bool titles_rows_first(const char *path) {
    struct error ignored;
    char *text = text_read(path, GIB, &ignored);
    char *title = text ? text_next_line(&(struct lines){text, 0}) : NULL;
    int rows = 0, columns = 0;
    bool rows_first = false;
    for (const char *word; (word = strsep(&title, " \t,;_-\"([/"));) {
        if (is_listed(word, strlen(word), "row rows y dy v dv vertical")) {
            rows++;
            rows_first = columns == 0;
        }
        columns += is_listed(word, strlen(word), "column columns col x dx u du horizontal");
    }
    free(text);
    return rows == 1 && columns == 1 && rows_first;
}

bool shifts_read(const char *path, double (**shifts_px)[2], int64_t *count, struct error *error) {
    struct number_table table;
    bool ok = text_read_table(path, 2, 2, MAX_VIEWS, &table, error);
    *shifts_px = (double(*)[2])table.values;
    *count = table.rows;
    for (int64_t i = 0; ok && i < 2 * table.rows; i++)
        if (fabs(table.values[i]) > MAX_DETECTOR_SIDE)
            ok = FAIL(error, STATUS_INPUT, "%s shifts view %" PRId64 " by %s pixels, over %d", path,
                      i / 2, number_text(table.values[i]).text, MAX_DETECTOR_SIDE);
    bool swapped = ok && titles_rows_first(path);
    for (int64_t view = 0; swapped && view < table.rows; view++) {
        double *shift = (*shifts_px)[view], down = shift[0];
        shift[0] = shift[1];
        shift[1] = down;
    }
    return ok;
}

// Each width is tried alone, because between them a row's commas could be read in two ways.
static bool read_matrix_table(const char *path, struct number_table *table, struct error *error) {
    int64_t most_rows = 3 * (int64_t)MAX_VIEWS;
    if (text_read_table(path, POSE_NUMBERS, POSE_NUMBERS, MAX_VIEWS, table, error))
        return true;
    if (text_read_table(path, MATRIX_COLUMNS, MATRIX_COLUMNS, most_rows, table, error))
        return table->rows % 3 == 0 ||
               FAIL(error, STATUS_INPUT,
                    "%s has %" PRId64 " rows of 4 numbers, but each matrix needs 3", path,
                    table->rows);
    return text_read_table(path, MATRIX_COLUMNS, POSE_NUMBERS, most_rows, table, error) &&
           FAIL(error, STATUS_INPUT,
                "%s has %d numbers in a row; a 3 x 4 matrix is one row of 12 or three of 4", path,
                table->columns);
}

// Moves the detector along its rays, which changes no pixel's ray.
static void place_detector(struct pose *pose, double origin_w, double pitch_mm) {
    struct vector source = vector_load(pose->source), across = vector_load(pose->column_step);
    double factor = pitch_mm > 0 ? pitch_mm / vector_length(across) : fabs(origin_w);
    struct vector ray = vector_minus(vector_load(pose->first_pixel), source);
    vector_store(vector_step(source, factor, ray), pose->first_pixel);
    vector_store(vector_scaled(across, factor), pose->column_step);
    vector_store(vector_scaled(vector_load(pose->row_step), factor), pose->row_step);
}

bool matrices_read(const char *path, double pitch_mm, struct pose **poses, int64_t *count,
                   struct error *error) {
    struct number_table table;
    bool ok = read_matrix_table(path, &table, error);
    *count = table.rows * table.columns / POSE_NUMBERS;
    *poses = ok ? allocate(*count, sizeof **poses, error) : NULL;
    ok = *poses;
    double(*matrices)[3][4] = (double(*)[3][4])table.values;
    for (int64_t view = 0; ok && view < *count; view++) {
        if (!pose_from_matrix(matrices[view], &(*poses)[view]) || matrices[view][2][3] == 0)
            ok = FAIL(error, STATUS_INPUT,
                      "%s: the matrix of view %" PRId64 " has no source point that faces the "
                      "origin; a parallel beam is not supported",
                      path, view);
        place_detector(&(*poses)[view], matrices[view][2][3], pitch_mm);
    }
    free(table.values);
    return ok;
}

struct pose centred_pose(struct vector source, struct vector centre, struct vector column_step,
                         struct vector row_step, const int64_t size[2]) {
    struct vector first = vector_step(centre, -0.5 * (double)(size[0] - 1), column_step);
    struct pose pose;
    vector_store(source, pose.source);
    vector_store(vector_step(first, -0.5 * (double)(size[1] - 1), row_step), pose.first_pixel);
    vector_store(column_step, pose.column_step);
    vector_store(row_step, pose.row_step);
    return pose;
}

bool vectors_read(const char *path, struct stack_shape stored, struct pose **poses, int64_t *count,
                  struct error *error) {
    struct number_table table;
    bool ok = text_read_table(path, POSE_NUMBERS, POSE_NUMBERS, MAX_VIEWS, &table, error);
    *count = table.rows;
    *poses = ok ? allocate(*count, sizeof **poses, error) : NULL;
    ok = *poses;
    for (int64_t view = 0; ok && view < *count; view++) {
        double matrix[3][4];
        const double *row = table.values + view * POSE_NUMBERS;
        (*poses)[view] =
            centred_pose(vector_load(row), vector_load(row + 3), vector_load(row + 6),
                         vector_load(row + 9), (int64_t[]){stored.columns, stored.rows});
        if (!pose_to_matrix(&(*poses)[view], matrix))
            ok = FAIL(error, STATUS_INPUT,
                      "%s: in view %" PRId64 " the detector has no area or its plane holds the "
                      "source; each row is source, detector centre, column step, row step",
                      path, view);
    }
    free(table.values);
    return ok;
}
