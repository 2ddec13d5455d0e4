// Whether the sample reaches past the sides of the detector.
#include "geometry/coverage.h"
#include "geometry/pose.h"
#include "survey/lopsided.h"
#include "survey/steps.h"

// A side is covered where its line integral is over this share of the contrast, or over this value.
// An uneven beam gives less, and so little truncation does no harm.
static const float COVERED_SHARE = 0.08f, COVERED_INTEGRAL = 0.15f;
static const float THICK_SHARE = 0.7f;

// The sides of the detector, the one at column 0 first.
struct sides {
    bool covered[2]; // in some view
    bool always[2];  // in every view, by the thick of the sample
};

static struct sides examine_sides(const struct thumbnails *thumbnails,
                                  const struct survey *survey) {
    struct view_scale scale = thumbnails_scale(thumbnails, &survey->correction);
    float contrast = scale.contrast;
    float least = fminf(COVERED_SHARE * contrast, COVERED_INTEGRAL) + 1e-4f * contrast;
    struct sides sides = {.always = {true, true}};
    for (int i = 0; i < thumbnails->count; i++) {
        bool thick[2] = {false, false};
        for (int profile = 0; contrast > 0 && profile < thumbnails->profiles; profile++) {
            float integrals[MAX_CELLS];
            profile_integrals(&survey->correction, thumbnails->signal[i][profile],
                              thumbnails->cells, survey->view_gains[thumbnails->views[i]],
                              integrals);
            float limit = least + 6 * plateau_find(integrals, thumbnails->cells, scale).noise;
            for (int side = 0; side < 2; side++) {
                float integral = integrals[side ? thumbnails->cells - 1 : 0];
                sides.covered[side] |= integral > limit;
                thick[side] |= integral > fmaxf(limit, THICK_SHARE * contrast);
            }
        }
        for (int side = 0; side < 2; side++)
            sides.always[side] &= thick[side];
    }
    return sides;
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

static bool is_half_fan(double offset) {
    return fabs(offset) > HALF_FAN_SHARE && fabs(offset) <= 0.5;
}

static bool is_full_turn(const struct scan *scan) {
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

// For an axis that was neither stated nor found.
static bool check_assumed_axis(const struct surveyor *surveyor, struct sides sides,
                               struct error *error) {
    double offset = fabs(axis_offset(surveyor->scan));
    bool one_sided =
        (sides.always[0] && !sides.covered[1]) || (sides.always[1] && !sides.covered[0]);
    if ((one_sided && !is_half_fan(offset)) ||
        (offset <= OFFSET_SHARE && is_full_turn(surveyor->scan) &&
         is_lopsided(surveyor->spread, &surveyor->survey->correction)))
        return FAIL(
            error, STATUS_USAGE,
            "the sample keeps to one side of the views, as in a half-fan scan, but the data "
            "does not show where the axis is; give --axis-column");
    return true;
}

bool settle_truncation(struct surveyor *surveyor, struct error *error) {
    const struct scan *scan = surveyor->scan;
    struct choice_setting *truncation = &surveyor->settings->truncation;
    bool assumed = !scan->trajectory.poses && !is_settled(scan->settings.axis_column.origin);
    if (is_settled(truncation->origin) && !assumed)
        return true;
    const struct thumbnails *thumbnails = spread_thumbnails(surveyor, error);
    if (!thumbnails)
        return false;
    struct sides sides = examine_sides(thumbnails, surveyor->survey);
    if (assumed && !check_assumed_axis(surveyor, sides, error))
        return false;
    if (is_settled(truncation->origin))
        return true;
    double offset = axis_offset(scan);
    bool offset_turn = fabs(offset) > OFFSET_SHARE && fabs(offset) <= 0.5 && is_full_turn(scan);
    if (is_half_fan(offset) || offset_turn)
        sides.covered[offset > 0] = false;
    bool truncated = sides.covered[0] || sides.covered[1];
    *truncation =
        (struct choice_setting){ORIGIN_MEASURED, truncated ? TRUNCATION_PAD : TRUNCATION_NONE};
    if (truncated)
        note(surveyor->notes,
             "truncation: the sample is wider than the detector%s, so the views are padded and the "
             "attenuation is approximate",
             surveyor->survey->correction.intensities && !scan->flat
                 ? " (or the beam is uneven and needs --flat)"
                 : "");
    return true;
}
