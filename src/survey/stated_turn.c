// Refuses angles that no scanner takes, before any pixel is read.
#include "geometry/pose.h"
#include "survey/steps.h"

#include <inttypes.h>

// A scanner's arc that has lost its last digit is less, and a limited-angle scan is more.
static const double LEAST_SCANNER_DEG = 45;

bool check_stated_turn(const struct scan *scan, struct error *error) {
    const struct settings *settings = &scan->settings;
    const struct selection *selection = &scan->selection;
    int64_t views = selection->stored.views;
    if (selection->selected.views == 1 && selection->view_stride > 1)
        return FAIL(error, STATUS_USAGE,
                    "--view-stride %" PRId64 " leaves one of the %" PRId64
                    " views; make it smaller",
                    selection->view_stride, views);
    if (scan->trajectory.angles_deg || scan->trajectory.poses)
        return true;
    if (views == 1)
        return FAIL(
            error, STATUS_USAGE,
            "%s holds one view, which is no turn; name the folder or the stack of all the views, "
            "or give --detector-size %" PRId64 ",1 --views %" PRId64 " if it is a sinogram",
            settings->input.value, selection->stored.columns, selection->stored.rows);
    double span_deg = to_degrees(fabs(view_angle_rad(settings, NULL, views, views - 1) -
                                      view_angle_rad(settings, NULL, views, 0)));
    bool stated =
        settings->arc_deg.origin == ORIGIN_USER || settings->angle_step_deg.origin == ORIGIN_USER;
    if (stated && seem_radians(views, span_deg))
        return FAIL(error, STATUS_USAGE,
                    "the views span only %.3g degrees, so --arc or --angle-step seems to be in "
                    "radians; give degrees",
                    span_deg);
    if (!stated && span_deg > 0 && span_deg < LEAST_SCANNER_DEG)
        return FAIL(
            error, STATUS_INPUT,
            "the scanner's file of %s makes its views span only %.3g degrees, so it may be cut "
            "short; replace it, or give --angle-step",
            settings->input.value, span_deg);
    return true;
}
