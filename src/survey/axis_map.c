#include "survey/axis_map.h"

#include "geometry/pose.h"

struct axis stated_axis(const struct scan *scan) {
    const struct settings *settings = &scan->settings;
    struct selection whole = whole_selection(settings, scan->selection.stored);
    return (struct axis){{circular_scan_of(settings, &whole).axis_column, settings->roll_deg.value},
                         false};
}

struct numbers_setting moved_principal_point(const struct scan *scan, double axis_column) {
    struct selection whole = whole_selection(&scan->settings, scan->selection.stored);
    struct numbers_setting point = {.origin = ORIGIN_MEASURED, .count = 2};
    point.value[whole.transposed] = axis_column;
    point.value[!whole.transposed] = circular_scan_of(&scan->settings, &whole).principal_point[1];
    return point;
}

struct axis_map axis_map_of(const struct scan *scan, struct axis axis) {
    struct settings settings = scan->settings;
    settings.axis_column = (struct number_setting){ORIGIN_MEASURED, axis.value[AXIS_COLUMN]};
    settings.roll_deg.value = axis.value[AXIS_ROLL];
    if (axis.detector_moved)
        settings.principal_point = moved_principal_point(scan, axis.value[AXIS_COLUMN]);
    settings.start_angle_deg.value = 0;
    settings.mirror.value = scan->selection.transposed; // so that x runs with the selected columns
    struct pose stored = view_pose(&settings, NULL, scan->selection.stored, 0);
    struct pose pose = selected_pose(&scan->selection, &stored);
    double matrix[3][4];
    pose_to_matrix(&pose, matrix);

    struct vector source = vector_load(pose.source), across = vector_of(source.y, -source.x, 0);
    struct axis_map map;
    for (int i = 0; i < 3; i++)
        map.to_pixel.row[i] = vector_of(vector_dot(vector_load(matrix[i]), across),
                                        matrix[i][2] * vector_length(source), matrix[i][3]);
    return map;
}

double pixel_tangent(const struct scan *scan, int dimension) {
    struct circular_scan circle = circular_scan_of(&scan->settings, &scan->selection);
    return circle.pixel_mm[dimension] / circle.sdd_mm;
}

double half_fan_rad(const struct scan *scan) {
    return atan((double)scan->views->shape.columns / 2 * pixel_tangent(scan, 0));
}

double axis_offset(const struct scan *scan) {
    double columns = (double)scan->selection.selected.columns, column;
    if (scan->trajectory.poses) {
        // The world's origin stands in for the axis.
        struct pose pose = selected_pose(&scan->selection, &scan->trajectory.poses[0]);
        double matrix[3][4];
        pose_to_matrix(&pose, matrix);
        column = matrix[0][3] / matrix[2][3];
    } else {
        column = circular_scan_of(&scan->settings, &scan->selection).axis_column;
    }
    return (column - (columns - 1) / 2) / columns;
}

double offset_in(const struct selection *selection, double axis_column) {
    double column = selected_position(selection, 0, axis_column);
    return (column + 0.5) / (double)selection->selected.columns - 0.5;
}

double offset_of_column(const struct scan *scan, double axis_column) {
    struct selection whole = whole_selection(&scan->settings, scan->selection.stored);
    return offset_in(&whole, axis_column);
}

bool is_full_turn(const struct scan *scan) {
    enum { SECTORS = 12 };
    bool seen[SECTORS + 1] = {false}, all = !scan->trajectory.poses;
    for (int64_t view = 0; all && view < scan->selection.selected.views; view++) {
        double angle_rad =
            view_angle_rad(&scan->settings, &scan->trajectory, scan->selection.stored.views,
                           stored_view(&scan->selection, view));
        seen[(int)(within_turn(angle_rad) / (2 * PI) * SECTORS)] = true;
    }
    for (int sector = 0; sector < SECTORS; sector++)
        all &= seen[sector];
    return all;
}
