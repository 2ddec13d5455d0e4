// Decides what a turn that nobody stated is, from the measurements of its arc.
#include "survey/arc_ends.h"

#include <inttypes.h>

// An arc is refused if it is this many standard errors from both kinds of full turn, and this far.
static const double CLEAR_DEVIATIONS = 4.5, CLEAR_DEG = 1;

// Opposite rays that show a full turn this closely outweigh ends that differ: the sample has
// changed.
static const double SURE_DEG = 6;

static const double VAGUE_DEG = 10; // a standard error that speaks for no arc

bool turn_is_open(const struct scan *scan) {
    return scan->settings.arc_deg.origin == ORIGIN_DEFAULT &&
           scan->settings.angle_step_deg.origin == ORIGIN_DEFAULT && !scan->trajectory.angles_deg &&
           !scan->trajectory.poses;
}

// Such as 361, 1025 or 1801. Scanners take a round number of steps.
static bool is_one_over_round(int64_t views) {
    return views % 10 == 1 || views % 12 == 1 || views % 16 == 1;
}

// The --arc of a turn with both ends.
static double repeating_arc_deg(int64_t views) {
    return 360 * (double)views / (double)(views - 1);
}

static struct arc measured_arc(const struct turn_evidence *turn) {
    const struct arc both[] = {turn->by_ends, turn->by_opposites};
    return combine_arcs(both, COUNT_OF(both));
}

// After a round number of steps a repeat is so much the likelier that it need not be the nearer: a
// real stage can fall short of its turn by half a step. Otherwise it needs long odds, and the
// longest for an even count, which seldom holds a repeat.
static bool last_repeats_first(struct arc arc, int64_t views) {
    double step_deg = repeating_arc_deg(views) - 360, excess_deg = arc.deg - 360;
    if (is_one_over_round(views))
        return arc.deviation_deg < 2 * step_deg &&
               excess_deg > (step_deg + fmin(arc.deviation_deg, step_deg)) / 4;
    double log_odds = step_deg * (excess_deg - step_deg / 2) / pow(arc.deviation_deg, 2);
    return log_odds > (views % 2 ? 3 : 6);
}

static void settle_last_view(struct surveyor *surveyor) {
    int64_t views = surveyor->scan->selection.stored.views;
    if (surveyor->scan->guessed_sinogram) // whose step is stated
        return;
    surveyor->settings->angle_step_deg =
        last_repeats_first(measured_arc(&surveyor->turn), views)
            ? (struct number_setting){ORIGIN_MEASURED, 360 / (double)(views - 1)}
            : (struct number_setting){ORIGIN_DEFAULT, 0};
}

bool settle_turn(struct surveyor *surveyor, struct error *error) {
    const struct scan *scan = surveyor->scan;
    int64_t views = scan->selection.stored.views;
    if (!(turn_is_open(scan) || scan->guessed_sinogram) || views < LEAST_VIEWS_FOR_ENDS)
        return true;
    surveyor->turn = (struct turn_evidence){.gathered = true, .by_opposites = {360, INFINITY}};
    if (!arc_from_ends(surveyor, &surveyor->turn, error))
        return false;
    settle_last_view(surveyor);
    return true;
}

static double assumed_arc_deg(const struct scan *scan) {
    return turn_is_open(scan) ? 360 : repeating_arc_deg(scan->selection.stored.views);
}

double revise_turn(struct surveyor *surveyor, struct arc by_opposites) {
    double before_deg = assumed_arc_deg(surveyor->scan);
    surveyor->turn.by_opposites = by_opposites;
    settle_last_view(surveyor);
    return assumed_arc_deg(surveyor->scan) / before_deg;
}

// From the nearer kind of full turn.
static double distance_deg(struct arc arc, int64_t views) {
    return fmin(fabs(arc.deg - 360), fabs(arc.deg - repeating_arc_deg(views)));
}

bool shows_full_turn(const struct surveyor *surveyor, struct arc arc) {
    return distance_deg(arc, surveyor->scan->selection.stored.views) + arc.deviation_deg < SURE_DEG;
}

bool opposites_allow_full_turn(const struct surveyor *surveyor) {
    struct arc arc = surveyor->turn.by_opposites;
    return arc.deviation_deg < VAGUE_DEG &&
           distance_deg(arc, surveyor->scan->selection.stored.views) <
               CLEAR_DEVIATIONS * arc.deviation_deg + CLEAR_DEG;
}

bool check_turn(const struct surveyor *surveyor, struct error *error) {
    const struct turn_evidence *turn = &surveyor->turn;
    int64_t views = surveyor->scan->selection.stored.views;
    if (!turn->gathered)
        return true;
    struct arc arc = measured_arc(turn);
    if (distance_deg(arc, views) > fmax(CLEAR_DEVIATIONS * arc.deviation_deg, CLEAR_DEG))
        return FAIL(error, STATUS_USAGE,
                    "the views are not one full turn: their arc measures %.1f +-%.1f degrees; give "
                    "--arc, --angle-step or --angles",
                    arc.deg, fmax(arc.deviation_deg, 0.1));
    if (turn->ends_differ && !shows_full_turn(surveyor, turn->by_opposites))
        return FAIL(error, STATUS_USAGE,
                    "the last of the %" PRId64 " views is far from the first, so they are not one "
                    "full turn; give --arc, --angle-step or --angles",
                    views);
    return true;
}

void note_turn(const struct surveyor *surveyor) {
    bool compared = surveyor->turn.gathered && !surveyor->scan->guessed_sinogram;
    if (turn_is_open(surveyor->scan))
        note(surveyor->notes, "arc: 360 degrees, assumed%s",
             compared ? "; the two ends of the scan agree with that" : "");
    else if (compared)
        note(surveyor->notes,
             "arc: 360 degrees with both ends, as the last view repeats the first");
}
