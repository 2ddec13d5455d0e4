#include "base/helpers.h"

#include "base/sizes.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

struct helper {
    pthread_t thread;
    sem_t called, done;
    void (*task)(void *context); // NULL ends the thread
    void *context;
    struct helper *next_idle;
};

static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static struct helper *idle;

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) // a signal was handled
        continue;
}

// A task can leave half a megabyte of stack in memory, which would count against a small --memory.
static void release_stack(void) {
    static const int64_t kept_bytes = 64 * KIB; // under this frame, for the call itself
    pthread_attr_t attributes;
    void *bottom;
    size_t bytes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    if (pthread_attr_getstack(&attributes, &bottom, &bytes) == 0) {
        int64_t unused = (char *)__builtin_frame_address(0) - (char *)bottom;
        if (unused > 2 * kept_bytes)
            madvise(bottom, (size_t)((unused / kept_bytes - 1) * kept_bytes), MADV_DONTNEED);
    }
    pthread_attr_destroy(&attributes);
}

static void *serve(void *argument) {
    struct helper *helper = argument;
    for (await(&helper->called); helper->task; await(&helper->called)) {
        helper->task(helper->context);
        sem_post(&helper->done);
        release_stack();
    }
    return NULL;
}

static struct helper *take_idle(void) {
    pthread_mutex_lock(&idle_lock);
    struct helper *helper = idle;
    idle = helper ? helper->next_idle : NULL;
    pthread_mutex_unlock(&idle_lock);
    return helper;
}

// It outlives the call, so it must not take signals that the host program later waits for. Those
// that a thread causes itself stay as they are.
static bool start_thread(struct helper *helper) {
    static const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGXFSZ, SIGPIPE};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (int i = 0; i < COUNT_OF(own); i++)
        sigdelset(&blocked, own[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool started = pthread_create(&helper->thread, NULL, serve, helper) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static struct helper *start_helper(void) {
    struct helper *helper = calloc(1, sizeof *helper);
    if (helper && sem_init(&helper->called, 0, 0) == 0 && sem_init(&helper->done, 0, 0) == 0 &&
        start_thread(helper))
        return helper;
    free(helper);
    return NULL;
}

struct helper *helper_call(void (*task)(void *context), void *context) {
    struct helper *helper = take_idle();
    if (!helper && !(helper = start_helper()))
        return NULL;
    helper->task = task;
    helper->context = context;
    sem_post(&helper->called);
    return helper;
}

void helper_dismiss(struct helper *helper) {
    if (sem_trywait(&helper->called) != 0)
        await(&helper->done);
    pthread_mutex_lock(&idle_lock);
    helper->next_idle = idle;
    idle = helper;
    pthread_mutex_unlock(&idle_lock);
}

// A forked child has none of its parent's threads.
static void forget_helpers(void) {
    pthread_mutex_init(&idle_lock, NULL);
    idle = NULL;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_helpers);
}

// No thread may outlive a library that is unloaded.
__attribute__((destructor)) static void end_helpers(void) {
    for (struct helper *helper; (helper = take_idle()); free(helper)) {
        helper->task = NULL;
        sem_post(&helper->called);
        pthread_join(helper->thread, NULL);
    }
}
