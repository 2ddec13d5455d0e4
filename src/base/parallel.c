#include "base/parallel.h"

#include "base/helpers.h"
#include "base/sizes.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct loop {
    parallel_step *step;
    void *context;
    int64_t count;
    atomic_int_least64_t next_index;
    atomic_int next_worker;
    pthread_mutex_t lock; // guards the two fields below
    int64_t failed_index;
    struct error *error;
};

static void record_failure(struct loop *loop, int64_t index, const struct error *error) {
    atomic_store(&loop->next_index, loop->count);
    pthread_mutex_lock(&loop->lock);
    if (index < loop->failed_index) {
        loop->failed_index = index;
        *loop->error = *error;
    }
    pthread_mutex_unlock(&loop->lock);
}

static void work(void *argument) {
    struct loop *loop = argument;
    int worker = atomic_fetch_add(&loop->next_worker, 1);
    struct error error;
    for (;;) {
        int64_t index = atomic_fetch_add(&loop->next_index, 1);
        if (index >= loop->count)
            return;
        if (!loop->step(loop->context, index, worker, &error))
            record_failure(loop, index, &error);
    }
}

bool parallel_for(int threads, int64_t count, parallel_step *step, void *context,
                  struct error *error) {
    struct loop loop = {.step = step,
                        .context = context,
                        .count = count,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .failed_index = count,
                        .error = error};
    struct helper *helpers[MAX_THREADS];
    int64_t wanted = min_i64(min_i64(threads, MAX_THREADS), count) - 1;
    int started = 0;
    // If the system refuses a thread, those that started do its share.
    while (started < wanted && (helpers[started] = helper_call(work, &loop)))
        started++;
    work(&loop);
    for (int i = 0; i < started; i++)
        helper_dismiss(helpers[i]);
    return loop.failed_index == count;
}

int usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}
