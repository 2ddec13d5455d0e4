#include "geometry/pose.h"

#include "math/vector.h"

#include <inttypes.h>

static bool uses_angle_step(const struct settings *settings) {
    return settings->angle_step_deg.origin > ORIGIN_DEFAULT &&
           settings->angle_step_deg.origin >= settings->arc_deg.origin;
}

static bool check_length(const char *option, const char *meaning, enum origin origin, double mm,
                         struct error *error) {
    if (mm > 0 && isfinite(mm))
        return true;
    if (origin == ORIGIN_DEFAULT)
        return FAIL(error, STATUS_USAGE, "%s is needed: give %s in mm", option, meaning);
    return FAIL(error, STATUS_USAGE, "%s is %g, but %s must be above 0", option, mm, meaning);
}

static bool check_distances(const struct settings *settings, struct error *error) {
    const struct number_setting *sod = &settings->sod_mm, *sdd = &settings->sdd_mm;
    const struct numbers_setting *pixel = &settings->pixel_mm;
    if (sod->value == 0 && sdd->value == 0 && sod->origin == ORIGIN_DEFAULT)
        return FAIL(error, STATUS_USAGE,
                    "--sod is needed, and so %s: give the distances from the source to the axis "
                    "and to the detector%s in mm",
                    pixel->count ? "is --sdd" : "are --sdd and --pixel",
                    pixel->count ? "" : ", and the pitch,");
    if (!check_length("--sod", "the distance from source to axis", sod->origin, sod->value,
                      error) ||
        !check_length("--sdd", "the distance from source to detector", sdd->origin, sdd->value,
                      error) ||
        !check_length("--pixel", "the detector's pitch", pixel->origin,
                      fmin(pixel->value[0], pixel->value[pixel->count > 1]), error))
        return false;
    if (sdd->value < sod->value)
        return FAIL(error, STATUS_USAGE,
                    "--sdd %g is less than --sod %g; measure both from the source, --sod to the "
                    "axis and --sdd to the detector",
                    sdd->value, sod->value);
    return true;
}

// An arc may be counted to the last view or to one step past it.
static bool check_arc_and_step(const struct settings *settings, int64_t views,
                               struct error *error) {
    double arc = settings->arc_deg.value, step = settings->angle_step_deg.value;
    if (settings->arc_deg.origin == ORIGIN_USER && settings->angle_step_deg.origin == ORIGIN_USER &&
        fabs(arc - step * ((double)views - 0.5)) > fabs(step))
        return FAIL(error, STATUS_USAGE,
                    "--arc is %g, but %" PRId64 " views with --angle-step %g cover %g degrees; "
                    "give only one of the two",
                    arc, views, step, step * (double)views);
    return true;
}

bool steps_make_a_turn(double step_deg, int64_t views) {
    const double tolerance_steps = 0.1; // as a step is often written rounded
    double spare = (double)views - 360 / fabs(step_deg);
    return fmin(fabs(spare), fabs(spare - 1)) < tolerance_steps;
}

bool seem_radians(int64_t views, double span) {
    enum { MANY_VIEWS = 16 };
    return views >= MANY_VIEWS && span > 0.9 * PI && span < 2.5 * PI;
}

void note_unused_circle(const struct settings *settings, const struct notes *notes) {
    const struct {
        const char *option;
        enum origin origin;
        bool acts;
    } circular[] = {
        {"--mirror", settings->mirror.origin, settings->mirror.value},
        {"--roll", settings->roll_deg.origin, settings->roll_deg.value != 0},
        {"--pitch", settings->pitch_deg.origin, settings->pitch_deg.value != 0},
        {"--yaw", settings->yaw_deg.origin, settings->yaw_deg.value != 0},
        {"--start-angle", settings->start_angle_deg.origin, settings->start_angle_deg.value != 0},
        {"--direction", settings->direction.origin, settings->direction.value != DIRECTION_CW},
        {"--axis-column", settings->axis_column.origin, true},
        {"--principal-point", settings->principal_point.origin, true},
    };
    for (int i = 0; i < COUNT_OF(circular); i++)
        if (circular[i].origin == ORIGIN_USER && circular[i].acts)
            note(notes, "%s has no effect, as the per-view geometry places every view",
                 circular[i].option);
}

static bool check_poses(const struct trajectory *trajectory, struct error *error) {
    for (int64_t view = 0; view < trajectory->views; view++) {
        double matrix[3][4];
        if (!pose_to_matrix(&trajectory->poses[view], matrix))
            return FAIL(error, STATUS_USAGE,
                        "the geometry of view %" PRId64 " is impossible: the detector must have "
                        "an area, and the source must lie off its plane",
                        view);
    }
    return true;
}

bool placement_check(const struct settings *settings, const struct trajectory *trajectory,
                     int64_t views, struct error *error) {
    bool listed = trajectory && (trajectory->angles_deg || trajectory->poses);
    if ((listed || (trajectory && trajectory->shifts_px)) && trajectory->views != views)
        return FAIL(error, STATUS_INPUT,
                    "the geometry lists %" PRId64 " views, but the scan has %" PRId64,
                    trajectory->views, views);
    if (listed && trajectory->poses)
        return check_poses(trajectory, error);
    return check_distances(settings, error) &&
           (listed || check_arc_and_step(settings, views, error));
}

double view_angle_rad(const struct settings *settings, const struct trajectory *trajectory,
                      int64_t views, int64_t view) {
    double degrees = settings->start_angle_deg.value;
    if (trajectory && trajectory->angles_deg)
        degrees += trajectory->angles_deg[view];
    else if (uses_angle_step(settings))
        degrees += (double)view * settings->angle_step_deg.value;
    else
        degrees += (double)view * settings->arc_deg.value / (double)views;
    return to_radians(settings->direction.value == DIRECTION_CCW ? -degrees : degrees);
}

struct circular_scan circular_scan_of(const struct settings *settings,
                                      const struct selection *selection) {
    struct circular_scan scan = {
        .sod_mm = settings->sod_mm.value,
        .sdd_mm = settings->sdd_mm.value,
        .roll_rad = to_radians(settings->roll_deg.value),
        .pitch_rad = to_radians(settings->pitch_deg.value),
        .yaw_rad = to_radians(settings->yaw_deg.value),
        .mirrored = settings->mirror.value != selection->transposed, // transposing also mirrors
    };
    const int64_t sides[2] = {selection->stored.columns, selection->stored.rows};
    const int64_t bins[2] = {selection->bin_columns, selection->bin_rows};
    for (int dimension = 0; dimension < 2; dimension++) {
        int stored = selection->transposed ? 1 - dimension : dimension;
        double principal = settings->principal_point.count > 0
                               ? settings->principal_point.value[stored]
                               : 0.5 * (double)(sides[stored] - 1);
        double pixel_mm = settings->pixel_mm.value[settings->pixel_mm.count > 1 ? stored : 0];
        scan.pixel_mm[dimension] = pixel_mm * (double)bins[stored];
        scan.principal_point[dimension] = selected_position(selection, dimension, principal);
    }
    scan.axis_column = settings->axis_column.origin > ORIGIN_DEFAULT
                           ? selected_position(selection, 0, settings->axis_column.value)
                           : scan.principal_point[0];
    return scan;
}

// Stores a vector of the scanner's frame in that of a sample that has turned by `angle_rad`.
static void store_turned(struct vector v, double angle_rad, bool mirrored, double *values) {
    double sine = sin(angle_rad), cosine = cos(angle_rad), x = v.x * cosine + v.y * sine;
    vector_store(vector_of(mirrored ? -x : x, v.y * cosine - v.x * sine, v.z), values);
}

// From one column or row to the next, in the scanner's frame.
static struct vector pixel_step(const struct circular_scan *scan, int dimension) {
    double sine = sin(scan->roll_rad), cosine = cos(scan->roll_rad), lean = sin(scan->pitch_rad);
    struct vector u = vector_of(cos(scan->yaw_rad), sin(scan->yaw_rad), 0);
    struct vector v = vector_of(-u.y * lean, u.x * lean, cos(scan->pitch_rad));
    struct vector step = dimension == 0 ? vector_step(vector_scaled(u, cosine), sine, v)
                                        : vector_step(vector_scaled(v, cosine), -sine, u);
    return vector_scaled(step, scan->pixel_mm[dimension]);
}

double axis_offset_mm(const struct circular_scan *scan) {
    struct vector to_axis =
        vector_scaled(pixel_step(scan, 0), scan->axis_column - scan->principal_point[0]);
    return to_axis.x * scan->sod_mm / (scan->sdd_mm - to_axis.y);
}

static struct pose circular_pose(const struct circular_scan *scan, double angle_rad,
                                 bool transposed) {
    struct vector column_step = pixel_step(scan, 0), row_step = pixel_step(scan, 1);
    struct vector source = vector_of(-axis_offset_mm(scan), scan->sod_mm, 0);
    struct vector first = vector_of(source.x, scan->sod_mm - scan->sdd_mm, 0);
    first = vector_step(first, -scan->principal_point[0], column_step);
    first = vector_step(first, -scan->principal_point[1], row_step);

    struct pose pose;
    store_turned(source, angle_rad, scan->mirrored, pose.source);
    store_turned(first, angle_rad, scan->mirrored, pose.first_pixel);
    store_turned(transposed ? row_step : column_step, angle_rad, scan->mirrored, pose.column_step);
    store_turned(transposed ? column_step : row_step, angle_rad, scan->mirrored, pose.row_step);
    return pose;
}

static void move_first_pixel(struct pose *pose, double columns, double rows) {
    for (int i = 0; i < 3; i++)
        pose->first_pixel[i] += columns * pose->column_step[i] + rows * pose->row_step[i];
}

struct pose view_pose(const struct settings *settings, const struct trajectory *trajectory,
                      struct stack_shape stored, int64_t view) {
    struct pose pose;
    if (trajectory && trajectory->poses) {
        pose = trajectory->poses[view];
    } else {
        struct selection whole = whole_selection(settings, stored);
        struct circular_scan scan = circular_scan_of(settings, &whole);
        pose = circular_pose(&scan, view_angle_rad(settings, trajectory, stored.views, view),
                             whole.transposed);
    }
    if (trajectory && trajectory->shifts_px)
        move_first_pixel(&pose, trajectory->shifts_px[view][0], trajectory->shifts_px[view][1]);
    return pose;
}

struct pose selected_pose(const struct selection *selection, const struct pose *stored) {
    struct pose pose = *stored;
    bool transposed = selection->transposed;
    move_first_pixel(&pose, stored_position(selection, transposed, 0),
                     stored_position(selection, !transposed, 0));
    vector_store(vector_scaled(vector_load(stored->column_step), (double)selection->bin_columns),
                 transposed ? pose.row_step : pose.column_step);
    vector_store(vector_scaled(vector_load(stored->row_step), (double)selection->bin_rows),
                 transposed ? pose.column_step : pose.row_step);
    return pose;
}

bool pose_to_matrix(const struct pose *pose, double matrix[3][4]) {
    struct vector source = vector_load(pose->source);
    struct matrix3 rays = {{vector_load(pose->column_step), vector_load(pose->row_step),
                            vector_minus(vector_load(pose->first_pixel), source)}};
    struct matrix3 dual;
    bool regular = matrix3_dual(&rays, &dual);
    for (int i = 0; i < 3; i++) {
        vector_store(dual.row[i], matrix[i]);
        matrix[i][3] = -vector_dot(dual.row[i], source);
    }
    return regular;
}

bool pose_from_matrix(double matrix[3][4], struct pose *pose) {
    double sign = matrix[2][3] < 0 ? -1 : 1;
    struct matrix3 rows, rays;
    for (int i = 0; i < 3; i++)
        rows.row[i] = vector_scaled(vector_load(matrix[i]), sign);
    bool regular = matrix3_dual(&rows, &rays);
    struct vector source = {0};
    for (int i = 0; i < 3; i++)
        source = vector_step(source, -sign * matrix[i][3], rays.row[i]);
    vector_store(source, pose->source);
    vector_store(rays.row[0], pose->column_step);
    vector_store(rays.row[1], pose->row_step);
    vector_store(vector_step(source, 1, rays.row[2]), pose->first_pixel);
    return regular && isfinite(vector_length(source));
}
