// The steps of a survey, in their order. Each does nothing where the settings leave nothing open.
#ifndef FDK_SURVEY_STEPS_H
#define FDK_SURVEY_STEPS_H

#include "survey/arc_estimate.h"
#include "survey/survey.h"
#include "survey/thumbnails.h"

// What the data says of a turn that nobody stated.
struct turn_evidence {
    bool gathered;
    bool ends_apart;  // by more than a few degrees would make them
    bool ends_differ; // by more than that and a drift
    struct arc by_ends, by_opposites;
};

struct surveyor {
    struct scan *scan;
    struct settings *settings; // the scan's
    struct survey *survey;
    const struct notes *notes;
    bool needs_scale;          // the line integrals must be true, not just alike from view to view
    struct sampler sampler;    // with a workspace of WORKSPACE_ROWS rows
    struct thumbnails *spread; // see spread_thumbnails()
    struct turn_evidence turn;
};

enum { WORKSPACE_ROWS = 3 }; // the most that any step needs

// Whether a setting is beyond the survey's reach. A hint is only a start.
static inline bool is_settled(enum origin origin) {
    return origin > ORIGIN_HINT;
}

// Views from all over the scan, read on first use; NULL with the error set.
const struct thumbnails *spread_thumbnails(struct surveyor *surveyor, struct error *error);
void forget_thumbnails(struct surveyor *surveyor);

// Whether a step has to read pixels.
bool values_are_open(const struct scan *scan);
bool open_beam_is_open(const struct scan *scan);
bool turn_is_open(const struct scan *scan);
bool alignment_is_open(const struct scan *scan);

// Whether the open beam is one level from a scanner's file, which the air may overrule.
bool has_white_level(const struct scan *scan);

// Whether the pixels are intensities that no flat field has evened, here or in the scanner.
bool lacks_flat(const struct surveyor *surveyor);

bool check_stated_turn(const struct scan *scan, struct error *error);
bool settle_values(struct surveyor *surveyor, struct error *error);
bool settle_open_beam(struct surveyor *surveyor, struct error *error);
bool settle_turn(struct surveyor *surveyor, struct error *error);
bool settle_alignment(struct surveyor *surveyor, struct error *error);
bool check_assumed_axis(struct surveyor *surveyor, struct error *error);
bool settle_truncation(struct surveyor *surveyor, struct error *error);
bool settle_rings(struct surveyor *surveyor, struct error *error);

// For settle_alignment, whose opposite rays measure the arc a second time. Returns the factor that
// a change of mind about the last view puts on the angles, or 1.
double revise_turn(struct surveyor *surveyor, struct arc by_opposites);

// Whether a measurement is within a few degrees of a full turn, error included; and whether that
// second one found an arc that is neither vague nor clearly another.
bool shows_full_turn(const struct surveyor *surveyor, struct arc arc);
bool opposites_allow_full_turn(const struct surveyor *surveyor);

// For settle_alignment, after that: fails if the views are clearly no full turn.
bool check_turn(const struct surveyor *surveyor, struct error *error);
void note_turn(const struct surveyor *surveyor);

// For settle_open_beam: sets each view's gain from its air, or leaves them if `*visible` is false.
bool measure_air(struct surveyor *surveyor, bool *visible, struct error *error);

// For settle_open_beam, after measure_air(): takes a value far over the air's, which is the
// brightest in every view, for the level at which pixels stick.
void find_stuck_level(struct surveyor *surveyor, double air_level);

// Fails if thumbnails that were read show more adjacent dead rows than can be repaired.
bool check_dead_rows(const struct surveyor *surveyor, struct error *error);

// For settle_alignment: what the data says, and what holds if it says nothing.
bool measure_alignment(struct surveyor *surveyor, struct alignment_found *found,
                       struct error *error);
struct alignment_found unmeasured_alignment(const struct scan *scan);

// For settle_rings: adds the mean view to `mean`, which is zeros, and takes its line integrals.
bool read_mean_view(const struct surveyor *surveyor, float *mean, struct error *error);

#endif
