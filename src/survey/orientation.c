// Stores the axis and the direction that the data supports, and says where each value came from.
#include "base/text.h"
#include "geometry/coverage.h"
#include "survey/axis_map.h"
#include "survey/steps.h"

#include <inttypes.h>
#include <stdio.h>

enum { LEAST_PROFILES = 4, SIDEWAYS_RATIO = 4 };

static const char *direction_name(int direction) {
    return direction == DIRECTION_CW ? "cw" : "ccw";
}

static const char *source_name(enum origin origin) {
    return origin == ORIGIN_USER       ? "stated"
           : origin == ORIGIN_MEASURED ? "measured"
           : origin == ORIGIN_SCANNER  ? "from the scanner's file"
           : origin == ORIGIN_HINT     ? "assumed from the scanner's file"
                                       : "assumed";
}

static void adopt(const struct estimate *estimate, struct number_setting *setting) {
    if (estimate->support != SUPPORT_NONE)
        *setting = (struct number_setting){ORIGIN_MEASURED, estimate->value};
}

struct phrase {
    char text[96];
};

static struct phrase describe(const struct estimate *estimate, enum origin origin) {
    struct phrase phrase;
    if (estimate->support == SUPPORT_NONE)
        snprintf(phrase.text, sizeof phrase.text, "%s (%s)", number_text(estimate->value).text,
                 source_name(origin));
    else
        snprintf(phrase.text, sizeof phrase.text, "%s (measured, +-%.2g)",
                 number_text(estimate->value).text, fmax(estimate->deviation, 0.001));
    return phrase;
}

static void settle_axis(const struct surveyor *surveyor, const struct alignment_found *found) {
    struct settings *settings = surveyor->settings;
    if (is_settled(settings->axis_column.origin))
        return;
    adopt(&found->axis_column, &settings->axis_column);
    adopt(&found->roll, &settings->roll_deg);
    note(surveyor->notes, "axis-column: %s; roll: %s%s",
         describe(&found->axis_column, settings->axis_column.origin).text,
         describe(&found->roll, settings->roll_deg.origin).text,
         found->axis_column.support == SUPPORT_NONE ? "; the data does not show the axis" : "");
    if (found->detector_moved) {
        struct numbers_setting *point = &settings->principal_point;
        *point = moved_principal_point(surveyor->scan, settings->axis_column.value);
        note(surveyor->notes, "principal-point: %s,%s (measured; the detector has moved sideways)",
             number_text(point->value[0]).text, number_text(point->value[1]).text);
    }
    if (is_half_fan(axis_offset(surveyor->scan)) &&
        settings->principal_point.origin == ORIGIN_DEFAULT)
        note(surveyor->notes, "the axis is taken to have moved off centre; if the detector moved "
                              "instead, give --principal-point");
}

static void settle_direction(const struct surveyor *surveyor, const struct alignment_found *found) {
    struct choice_setting *direction = &surveyor->settings->direction;
    bool open = !is_settled(direction->origin);
    if (found->direction_clear && open)
        *direction = (struct choice_setting){ORIGIN_MEASURED, (int)found->direction};
    const struct flag_setting *mirror = &surveyor->settings->mirror;
    note(surveyor->notes, "direction: %s (%s%s); hand: seen from %s (%s)",
         direction_name(direction->value), source_name(direction->origin),
         open && !found->direction_clear ? "; if wrong, the volume is mirrored" : "",
         mirror->value ? "behind the detector" : "the source", source_name(mirror->origin));
    if (found->direction_clear && (int)found->direction != direction->value)
        note(surveyor->notes,
             "warning: the data contradicts direction %s: opposite rays match %.1f times better "
             "with --direction %s",
             direction_name(direction->value), found->direction_ratio,
             direction_name((int)found->direction));
}

// The variance from view to view of the means of the profiles (dimension 1) or of the cells (0).
static double movement(const struct thumbnails *thumbnails, const struct correction *correction,
                       int dimension) {
    int places = dimension ? thumbnails->profiles : thumbnails->cells;
    double sums[MAX_CELLS] = {0}, squares = 0,
           share = 1.0 / (thumbnails->profiles * thumbnails->cells);
    for (int i = 0; i < thumbnails->count; i++) {
        double means[MAX_CELLS] = {0}, level = 0;
        for (int profile = 0; profile < thumbnails->profiles; profile++) {
            for (int cell = 0; cell < thumbnails->cells; cell++) {
                double part =
                    share * signal_integral(correction, thumbnails->signal[i][profile][cell], 1);
                means[dimension ? profile : cell] += places * part;
                level += part;
            }
        }
        for (int place = 0; place < places; place++) {
            sums[place] += means[place] - level;
            squares += pow(means[place] - level, 2);
        }
    }
    for (int place = 0; place < places; place++)
        squares -= sums[place] * sums[place] / thumbnails->count;
    return squares / places / thumbnails->count;
}

// A turning sample keeps its mass in each row and moves it between the columns. A tilted disc does
// the reverse too, but its opposite rays match.
static bool check_upright(struct surveyor *surveyor, const struct alignment_found *found,
                          struct error *error) {
    const struct settings *settings = surveyor->settings;
    const struct thumbnails *thumbnails = surveyor->spread;
    bool matched = found->axis_column.support != SUPPORT_NONE &&
                   (found->direction_clear ||
                    !is_half_fan(offset_of_column(surveyor->scan, found->axis_column.value)));
    if (matched || !thumbnails || thumbnails->profiles < LEAST_PROFILES ||
        settings->axis.origin > ORIGIN_DEFAULT || settings->roll_deg.origin > ORIGIN_DEFAULT ||
        is_settled(settings->axis_column.origin) || surveyor->scan->trajectory.shifts_px)
        return true;
    const struct correction *correction = &surveyor->survey->correction;
    double least = pow(1e-3 * thumbnails_scale(thumbnails, correction).contrast, 2);
    if (movement(thumbnails, correction, 1) <=
        SIDEWAYS_RATIO * movement(thumbnails, correction, 0) + least)
        return true;
    return FAIL(error, STATUS_USAGE,
                "the sample moves up and down the images, as if the rotation axis were horizontal; "
                "give --axis horizontal or --axis vertical");
}

bool alignment_is_open(const struct scan *scan) {
    return !is_settled(scan->settings.axis_column.origin) ||
           !is_settled(scan->settings.direction.origin);
}

bool settle_alignment(struct surveyor *surveyor, struct error *error) {
    const struct scan *scan = surveyor->scan;
    if (scan->trajectory.poses)
        return true;
    struct alignment_found *found = &surveyor->survey->alignment;
    *found = unmeasured_alignment(scan);
    // Checking what is stated is not worth waiting for a scanner.
    bool wanted = alignment_is_open(scan) || surveyor->turn.gathered || !scan->settings.watch.value;
    bool ok = (!wanted || measure_alignment(surveyor, found, error)) && check_turn(surveyor, error);
    if (!ok && error->status == STATUS_USAGE && scan->guessed_sinogram)
        return FAIL(error, STATUS_USAGE,
                    "the rows of %s do not look like the views of one turn; name the folder or the "
                    "stack of all the views, or give --views %" PRId64 " if it is a sinogram",
                    scan->settings.input.value, scan->selection.stored.views);
    // An axis on its side also fails the check of the arc, and is the likelier cause.
    if ((!ok && error->status != STATUS_USAGE) || !check_upright(surveyor, found, error) || !ok)
        return false;
    note_turn(surveyor);
    settle_axis(surveyor, found);
    settle_direction(surveyor, found);
    return true;
}
