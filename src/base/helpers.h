// Threads that sleep between tasks. Starting and ending a thread needs the process's memory map,
// which CUDA holds for much of its own start, so a survey's dozens of short loops would wait for
// it.
#ifndef FDK_BASE_HELPERS_H
#define FDK_BASE_HELPERS_H

struct helper;

// Offers the task to a sleeping thread, or to a new one. NULL if the system refuses that.
struct helper *helper_call(void (*task)(void *context), void *context);

// Waits for the task, or withdraws it if it has not begun.
void helper_dismiss(struct helper *helper);

#endif
