// The steps of a survey, in their order. Each does nothing where the settings leave nothing open.
#ifndef FDK_SURVEY_STEPS_H
#define FDK_SURVEY_STEPS_H

#include "survey/survey.h"
#include "survey/thumbnails.h"

// What the two ends say of a turn that nobody stated.
enum ends { ENDS_NOT_COMPARED, ENDS_A_STEP_APART, ENDS_UNCLEAR, ENDS_THE_SAME };

struct surveyor {
    struct scan *scan;
    struct settings *settings; // the scan's
    struct survey *survey;
    const struct notes *notes;
    bool needs_scale;          // the line integrals must be true, not just alike from view to view
    struct sampler sampler;    // with a workspace of WORKSPACE_ROWS rows
    struct thumbnails *spread; // see spread_thumbnails()
    enum ends ends;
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

bool settle_values(struct surveyor *surveyor, struct error *error);
bool settle_open_beam(struct surveyor *surveyor, struct error *error);
bool settle_turn(struct surveyor *surveyor, struct error *error);
bool settle_alignment(struct surveyor *surveyor, struct error *error);
bool settle_truncation(struct surveyor *surveyor, struct error *error);
bool settle_rings(struct surveyor *surveyor, struct error *error);

// For settle_alignment, whose opposite rays may overrule the ends and so have the last word.
void set_repeated_view(struct scan *scan, bool repeated);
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

// Where the axis lies in the first view, as a share of the width from the middle.
double axis_offset(const struct scan *scan);

// For settle_rings: adds the mean view to `mean`, which is zeros, and takes its line integrals.
bool read_mean_view(const struct surveyor *surveyor, float *mean, struct error *error);

#endif
