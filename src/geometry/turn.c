#include "geometry/turn.h"

#include "base/memory.h"
#include "geometry/stops.h"

#include <inttypes.h>
#include <stdlib.h>

// A gap is unusual if it is this many steps wide, which golden-angle orders stay under, and at
// least this many degrees. From the last width on it opens the circle.
static const double UNUSUAL_STEPS = 2.7, UNUSUAL_DEG = 1, OPENING_DEG = 30;

// Angles closer than this are one angle that was measured several times.
static const double SAME_ANGLE_RAD = 1e-7;

static int by_falling_gap(const void *a, const void *b) {
    const struct stop *left = a, *right = b;
    if (left->gap_rad == right->gap_rad)
        return stops_by_angle(a, b);
    return left->gap_rad < right->gap_rad ? 1 : -1;
}

// Sorts the views round the circle, from just before the first so that its repeats stay beside it.
static void sort_stops(const struct path *path, struct stop *stops) {
    double start = path->frames[0].turn_rad - SAME_ANGLE_RAD / 2;
    for (int64_t i = 0; i < path->views; i++)
        stops[i] = (struct stop){within_turn(path->frames[i].turn_rad - start), 0, i};
    stops_sort(stops, path->views);
}

// The width that a third of the arc is sampled at least as finely as. Counting by angle and not by
// view keeps repeated views from making it small, and the third keeps many gaps from making it
// large.
static double usual_step(const struct stop *by_gap, int64_t count) {
    double rest = (2 * PI - by_gap[0].gap_rad) / 3;
    int64_t i = count - 1;
    while (i > 1 && (rest -= by_gap[i].gap_rad) > 0)
        i--;
    return by_gap[i].gap_rad;
}

static bool is_unusual(const struct turn *turn, double gap_rad) {
    return gap_rad > fmax(UNUSUAL_STEPS * turn->step_rad, to_radians(UNUSUAL_DEG));
}

// Finds the opening and the unusual gaps, and returns the angle at which the arc starts.
static double find_gaps(const struct stop *by_gap, int64_t count, struct turn *turn) {
    turn->step_rad = usual_step(by_gap, count);
    double widest = by_gap[0].gap_rad, start = 0;
    bool open = is_unusual(turn, widest) && widest > to_radians(OPENING_DEG);
    if (open) {
        turn->arc_rad = 2 * PI - widest + turn->step_rad;
        start = by_gap[0].angle_rad + widest - turn->step_rad / 2;
    }
    for (int64_t i = open; i < count && turn->gap_count < MAX_GAPS; i++) {
        double half = by_gap[i].gap_rad / 2;
        if (!is_unusual(turn, 2 * half))
            break;
        turn->widest_gap_rad = fmax(turn->widest_gap_rad, 2 * half);
        turn->gaps[turn->gap_count++] =
            (struct gap){(float)within_turn(by_gap[i].angle_rad + half - start), (float)half};
    }
    return start;
}

// Each angle gets half of the gap on either side, and its views divide that evenly.
static void share_out(const struct stop *stops, int64_t count, double start_rad,
                      struct turn *turn) {
    for (int64_t first = 0, last = 0; first < count; first = ++last) {
        double share = stops[(first + count - 1) % count].gap_rad / 2;
        while (last + 1 < count && stops[last].gap_rad < SAME_ANGLE_RAD)
            share += stops[last++].gap_rad;
        share += stops[last].gap_rad / 2;
        for (int64_t i = first; i <= last; i++)
            turn->views[stops[i].view] = (struct view_turn){
                within_turn(stops[i].angle_rad - start_rad), share / (double)(last - first + 1)};
    }
}

static bool measure(const struct path *path, struct stop *stops, struct stop *by_gap,
                    struct turn *turn, struct error *error) {
    sort_stops(path, stops);
    for (int64_t i = 0; i < path->views; i++)
        by_gap[i] = stops[i];
    qsort(by_gap, (size_t)path->views, sizeof *by_gap, by_falling_gap);
    if (path->views > 1 && by_gap[1].gap_rad < SAME_ANGLE_RAD)
        return FAIL(error, STATUS_USAGE,
                    "all %" PRId64 " views are at one angle; check --arc, --angle-step or --angles",
                    path->views);
    double start_rad = find_gaps(by_gap, path->views, turn);
    for (int64_t i = 0; i < path->views; i++)
        if (turn->arc_rad > 0 && stops[i].view == by_gap[0].view)
            stops[i].gap_rad = turn->step_rad; // half a step past each end
    share_out(stops, path->views, start_rad, turn);
    return true;
}

bool turn_measure(const struct path *path, struct turn *turn, struct error *error) {
    *turn = (struct turn){.views = allocate(path->views, sizeof *turn->views, error)};
    struct stop *stops = turn->views ? allocate(2 * path->views, sizeof *stops, error) : NULL;
    bool ok = stops && measure(path, stops, stops + path->views, turn, error);
    free(stops);
    return ok;
}
