#include "geometry/geometry.h"

#include "base/memory.h"
#include "geometry/ramp.h"
#include "geometry/rows.h"
#include "geometry/volume.h"

#include <stdlib.h>

// A detector counts as upright if no pixel is further than this from its upright place. Matrices
// backproject exactly in any case, so with them only the weights and the filter's direction are at
// stake, and even weights allow a slight lean.
static const double UPRIGHT_PX = 0.01, UPRIGHT_LEAN_DEG = 0.1;

// No voxel may come nearer to the source than this share of the axis's distance.
static const double LEAST_DEPTH = 0.01;

// The steps from the settings to the geometry.
struct study {
    struct path path;
    struct turn turn;
    struct upright upright;
    struct field field;
};

static bool needs_resampling(const struct study *study, const struct geometry *geometry) {
    const struct upright *upright = &study->upright;
    const struct working_detector *detector = &geometry->detector;
    if (study->path.fitted && detector->prefiltered)
        return false;
    double allowed_px = UPRIGHT_PX;
    if (study->path.fitted && detector->coverage.fan_taper_rad == 0)
        allowed_px = to_radians(UPRIGHT_LEAN_DEG) * (double)upright->size[0] / 2;
    return upright->misfit_px > allowed_px || upright->size[0] != geometry->selected.columns ||
           upright->size[1] != geometry->selected.rows;
}

// The columns past the short side that make a half fan as wide there as on its long side. The
// filter spreads the row into them, and the far voxels read them.
static int columns_to_add(const struct study *study, bool before) {
    double measured = (double)study->upright.size[0], most = 0;
    const struct fan *fan = &study->upright.fan;
    for (int64_t i = 0; i < study->path.views; i++) {
        const struct upright_view *view = &study->upright.views[i];
        double angle =
            atan(study->path.frames[i].axis_offset) - (before ? fan->high_rad : fan->low_rad);
        double column = (tan(fmax(fmin(angle, 1.5), -1.5)) - view->first[0]) / view->step[0];
        most = fmax(most, before ? -column : column - (measured - 1));
    }
    return (int)ceil(fmin(most, 8 * measured));
}

static void shape_detector(const struct settings *settings, const struct study *study,
                           struct geometry *geometry) {
    struct working_detector *detector = &geometry->detector;
    detector->resampled = needs_resampling(study, geometry);
    detector->measured =
        (int)(detector->resampled ? study->upright.size[0] : geometry->selected.columns);
    detector->rows = (int)(detector->resampled ? study->upright.size[1] : geometry->selected.rows);
    detector->columns = detector->measured;
    if (detector->prefiltered)
        return;
    if (settings->truncation.value == TRUNCATION_PAD)
        detector->extend_before = detector->extend_after = detector->measured / 2;
    if (detector->coverage.fan_taper_rad > 0) {
        bool before = -detector->coverage.fan_low_rad < detector->coverage.fan_high_rad;
        int added = columns_to_add(study, before);
        detector->columns += added;
        detector->first_measured = before ? added : 0;
        *(before ? &detector->extend_before : &detector->extend_after) = 0;
    }
}

static bool can_correct_cone(const struct settings *settings, const struct geometry *geometry,
                             const struct notes *notes) {
    const struct working_detector *detector = &geometry->detector;
    const char *obstacle = detector->prefiltered            ? "the views are filtered already"
                           : detector->coverage.arc_rad > 0 ? "the scan is not a full turn"
                           : settings->truncation.value == TRUNCATION_PAD
                               ? "the sample is wider than the detector"
                               : NULL;
    if (obstacle)
        note(notes, "the cone correction is left out, as %s", obstacle);
    return !obstacle;
}

// The pose's own matrix, scaled so that w is 1 at `unit_point`, or left alone if that is NULL.
static void set_exact_matrix(const struct geometry *geometry, const struct pose *pose,
                             const struct vector *unit_point, struct view *view) {
    double m[3][4];
    pose_to_matrix(pose, m);
    for (int d = 0; d < 4; d++)
        m[0][d] += geometry->detector.first_measured * m[2][d];
    double scale = unit_point ? 1 / (vector_dot(vector_load(m[2]), *unit_point) + m[2][3]) : 1;
    for (int i = 0; i < 3; i++)
        form_of_indices(&geometry->volume, vector_scaled(vector_load(m[i]), scale), m[i][3] * scale,
                        view->matrix[i]);
}

static void set_upright_matrix(const struct geometry *geometry, const struct frame *frame,
                               const struct upright_view *grid, struct view *view) {
    const struct vector rows[3] = {
        vector_scaled(vector_step(frame->across, grid->first[0], frame->toward), 1 / grid->step[0]),
        vector_scaled(vector_step(frame->along, grid->first[1], frame->toward), 1 / grid->step[1]),
        vector_scaled(frame->toward, -1),
    };
    for (int i = 0; i < 3; i++) {
        struct vector gradient = vector_scaled(rows[i], 1 / frame->distance_mm);
        form_of_indices(&geometry->volume, gradient,
                        -vector_dot(gradient, vector_load(frame->pose.source)), view->matrix[i]);
    }
}

static void set_resampling(const struct upright_view *grid, struct view *view) {
    struct vector first = vector_of(grid->first[0], grid->first[1], 1);
    double w = vector_dot(grid->to_selected.row[2], first);
    for (int i = 0; i < 3; i++) {
        struct vector row = grid->to_selected.row[i];
        const double terms[3] = {row.x * grid->step[0], row.y * grid->step[1],
                                 vector_dot(row, first)};
        // Clearing the rounding's residue makes views that should be alike equal.
        for (int j = 0; j < 3; j++)
            view->to_selected[3 * i + j] = fabs(terms[j] / w) < 1e-13 ? 0 : (float)(terms[j] / w);
    }
}

// A view's upright grid, counted from working column 0.
static struct upright_view working_grid(const struct study *study, const struct geometry *geometry,
                                        int64_t view) {
    struct upright_view grid = study->upright.views[view];
    grid.first[0] -= geometry->detector.first_measured * grid.step[0];
    return grid;
}

static void set_view(const struct study *study, struct geometry *geometry, int64_t index) {
    const struct frame *frame = &study->path.frames[index];
    struct upright_view grid = working_grid(study, geometry, index);
    struct view *view = &geometry->views[index];
    view->angle_rad = geometry->orbit.column_scale < 0 ? -frame->turn_rad : frame->turn_rad;
    if (geometry->circular || geometry->detector.resampled)
        set_upright_matrix(geometry, frame, &grid, view);
    else
        set_exact_matrix(geometry, &frame->pose,
                         geometry->detector.prefiltered ? NULL : &study->path.centre, view);
    set_resampling(&grid, view);
    view->weights = (struct view_weights){
        .tan_u_first = (float)grid.first[0],
        .tan_u_step = (float)grid.step[0],
        .tan_v_first = (float)grid.first[1],
        .tan_v_step = (float)grid.step[1],
        .axis_offset = (float)frame->axis_offset,
        .arc_position_rad = (float)study->turn.views[index].position_rad,
        .scale_per_mm =
            (float)(study->turn.views[index].share_rad / (grid.step[0] * frame->distance_mm)),
    };
}

static void set_orbit(const struct study *study, bool mirrored, struct geometry *geometry) {
    const struct frame *frame = &study->path.frames[0];
    struct upright_view grid = working_grid(study, geometry, 0);
    double hand = mirrored ? -1 : 1;
    geometry->orbit = (struct orbit){
        .axis_offset = hand * frame->axis_offset,
        .column_centre = -grid.first[0] / grid.step[0],
        .column_scale = hand / grid.step[0],
        .row_centre = -grid.first[1] / grid.step[1],
        .row_scale = 1 / grid.step[1],
    };
    for (int d = 0; d < 3; d++) {
        geometry->orbit.first[d] = geometry->volume.origin_mm[d] / frame->distance_mm;
        geometry->orbit.step[d] = geometry->volume.voxel_mm[d] / frame->distance_mm;
    }
}

static bool stays_before_source(const struct geometry *geometry) {
    if (geometry->circular)
        return orbit_reach(geometry) < 1 - LEAST_DEPTH;
    for (int64_t view = 0; view < geometry->selected.views; view++) {
        const double *w = geometry->views[view].matrix[2];
        double nearest = w[3], furthest = w[3];
        for (int d = 0; d < 3; d++)
            *(w[d] < 0 ? &nearest : &furthest) += w[d] * (double)(geometry->volume.size[d] - 1);
        if (!(nearest > LEAST_DEPTH * furthest / 2))
            return false;
    }
    return true;
}

static bool check_reach(const struct geometry *geometry, struct error *error) {
    const struct volume_grid *volume = &geometry->volume;
    return stays_before_source(geometry) ||
           FAIL(error, STATUS_USAGE,
                "the volume of %g x %g x %g mm reaches the source; make --size or --voxel smaller, "
                "or move --center",
                (double)volume->size[0] * volume->voxel_mm[0],
                (double)volume->size[1] * volume->voxel_mm[1],
                (double)volume->size[2] * volume->voxel_mm[2]);
}

static bool make_from_path(struct settings *settings, const struct selection *selection,
                           struct study *study, struct geometry *geometry,
                           const struct notes *notes, struct error *error) {
    struct working_detector *detector = &geometry->detector;
    if (!turn_measure(&study->path, &study->turn, error) ||
        !upright_make(&study->path, selection->selected, &study->upright, error) ||
        !coverage_make(&study->path, &study->turn, &study->upright.fan, &detector->coverage,
                       &study->field, detector->prefiltered ? NULL : notes, error))
        return false;
    geometry->field_radius_mm = study->field.radius_mm;
    shape_detector(settings, study, geometry);
    detector->cone_corrected =
        settings->cone_correction.value && can_correct_cone(settings, geometry, notes);
    volume_fill_defaults(settings, selection, &study->path, &study->upright, &study->field);
    if (!volume_grid_make(settings, &geometry->volume, error))
        return false;
    if (!settings->no_mask.value && (geometry->circular || !detector->prefiltered))
        geometry->mask = volume_mask(&geometry->volume, &study->path, study->field.radius_mm);
    if (geometry->circular)
        set_orbit(study, circular_scan_of(settings, selection).mirrored, geometry);
    for (int64_t view = 0; view < selection->selected.views; view++)
        set_view(study, geometry, view);
    return true;
}

// Filtered views need no weights, so with the volume stated their path may have any shape.
static bool make_from_matrices(const struct settings *settings, const struct selection *selection,
                               const struct trajectory *trajectory, struct geometry *geometry,
                               struct error *error) {
    geometry->detector.columns = geometry->detector.measured = (int)selection->selected.columns;
    geometry->detector.rows = (int)selection->selected.rows;
    if (!volume_grid_make(settings, &geometry->volume, error))
        return false;
    for (int64_t view = 0; view < selection->selected.views; view++) {
        struct pose stored =
            view_pose(settings, trajectory, selection->stored, stored_view(selection, view));
        struct pose pose = selected_pose(selection, &stored);
        set_exact_matrix(geometry, &pose, NULL, &geometry->views[view]);
    }
    return true;
}

bool geometry_make(struct settings *settings, const struct selection *selection,
                   const struct trajectory *trajectory, struct geometry *geometry,
                   const struct notes *notes, struct error *error) {
    *geometry = (struct geometry){
        .selected = selection->selected,
        .detector.prefiltered = settings->values.value == VALUES_FILTERED,
        .circular = !trajectory || !trajectory->poses,
    };
    if (!placement_check(settings, trajectory, selection->stored.views, error) ||
        !(geometry->views = allocate(selection->selected.views, sizeof *geometry->views, error)))
        return false;
    if (!geometry->circular)
        note_unused_circle(settings, notes);
    struct study study = {0};
    bool ok;
    if (!geometry->circular && geometry->detector.prefiltered &&
        settings->size.origin > ORIGIN_DEFAULT && settings->voxel_mm.origin > ORIGIN_DEFAULT)
        ok = make_from_matrices(settings, selection, trajectory, geometry, error);
    else
        ok = path_make(settings, selection, trajectory, &study.path, error) &&
             make_from_path(settings, selection, &study, geometry, notes, error);
    ok = ok && check_reach(geometry, error) && ramp_make(settings, &geometry->detector, error) &&
         row_bounds_make(geometry, error);
    // No error, as a script that cuts a volume into tiles meets such ones at its corners.
    if (ok && geometry->circular && lies_outside_the_rays(geometry))
        note(notes, "warning: the volume lies outside the field of view, so it is all zeros; "
                    "--center is in mm from the axis and the source's plane");
    free(study.path.frames);
    free(study.turn.views);
    free(study.upright.views);
    if (!ok)
        geometry_free(geometry);
    return ok;
}

void geometry_free(struct geometry *geometry) {
    free(geometry->views);
    free(geometry->detector.ramp);
    free(geometry->rows_by_slice.low_high);
    free(geometry->rows_by_working.low_high);
    *geometry = (struct geometry){0};
}
