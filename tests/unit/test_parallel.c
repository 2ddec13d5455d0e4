#include "base/parallel.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 5, STEPS = 7, ROUNDS = 2000 };

static bool count_step(void *context, int64_t index, int worker, struct error *error) {
    (void)error;
    atomic_int *counts = context;
    counts[index]++;
    return worker < THREADS;
}

static bool loop_again(void *context, int64_t index, int worker, struct error *error) {
    (void)index, (void)worker;
    return parallel_for(THREADS, STEPS, count_step, context, error);
}

// Such short loops often end before a helper has woken.
static void nested_loops_run_every_step_once(void **state) {
    (void)state;
    atomic_int counts[STEPS] = {0};
    struct error error;
    assert_true(parallel_for(3, ROUNDS, loop_again, counts, &error));
    for (int i = 0; i < STEPS; i++)
        assert_int_equal(counts[i], ROUNDS);
}

struct meeting {
    pthread_barrier_t barrier;
    pid_t threads[THREADS];
};

static bool meet(void *context, int64_t index, int worker, struct error *error) {
    (void)worker, (void)error;
    struct meeting *meeting = context;
    meeting->threads[index] = gettid();
    pthread_barrier_wait(&meeting->barrier);
    return true;
}

// It ends only if all the steps run at once. Returns the sum of their threads' numbers.
static int64_t hold_meeting(void) {
    struct meeting meeting;
    struct error error;
    pthread_barrier_init(&meeting.barrier, NULL, THREADS);
    parallel_for(THREADS, THREADS, meet, &meeting, &error);
    pthread_barrier_destroy(&meeting.barrier);
    int64_t sum = 0;
    for (int i = 0; i < THREADS; i++)
        sum += meeting.threads[i];
    return sum;
}

static void the_next_loop_gets_the_same_threads(void **state) {
    (void)state;
    int64_t first = hold_meeting();
    assert_int_equal(hold_meeting(), first);
}

static void a_forked_child_starts_its_own_threads(void **state) {
    (void)state;
    hold_meeting();
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(hold_meeting() == 0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void idle_threads_leave_signals_to_the_program(void **state) {
    (void)state;
    hold_meeting();
    sigset_t awaited;
    int number = 0;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    kill(getpid(), SIGTERM);
    sigwait(&awaited, &number);
    assert_int_equal(number, SIGTERM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_loops_run_every_step_once),
        cmocka_unit_test(the_next_loop_gets_the_same_threads),
        cmocka_unit_test(a_forked_child_starts_its_own_threads),
        cmocka_unit_test(idle_threads_leave_signals_to_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
