// Runs a kernel's threads as coroutines, in an order that is hard on it: each thread goes as far as it may before the
// next one starts, their order is shuffled at every barrier, and a block gives way only when it polls for the others.
// A missing barrier then gives a wrong result, and a barrier that not all threads reach is reported.

#undef _FORTIFY_SOURCE  // it forbids jumps between stacks
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <memory>
#include <random>
#include <vector>

struct Dimension {
    unsigned x;
};

extern "C" {
Dimension threadIdx, blockIdx, gridDim;
}

namespace {

enum State { READY, IN_BLOCK_BARRIER, IN_WARP_BARRIER, POLLING, DONE };
enum Verdict { FINISHED, DIVERGED, DEADLOCKED };
const int WARP = 32, STACK_BYTES = 1 << 17, PATIENCE = 10;

typedef void Kernel(long, long, long, long, long);
Kernel* kernel;
const long* arguments;
int block_size;
jmp_buf scheduler;

struct Thread {
    jmp_buf place;
    State state;
    int line;
    double offered, shown;
    std::unique_ptr<char[]> stack{new char[STACK_BYTES]};
};

std::vector<std::unique_ptr<Thread>> threads;
Thread* current;

void stop_at(State state) {
    current->state = state;
    if (!_setjmp(current->place)) _longjmp(scheduler, 1);
}

void live() {
    for (;;) {
        stop_at(DONE);
        kernel(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
    }
}

__attribute__((noinline)) void add_thread() {
    threads.emplace_back(current = new Thread);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {current->stack.get(), 0, STACK_BYTES};
    makecontext(&context, live, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) void resume(Thread* thread) {
    current = thread;
    if (!_setjmp(scheduler)) _longjmp(thread->place, 1);
}

bool release(std::unique_ptr<Thread>* first, int count, State from) {
    const auto is_there = [&](auto& thread) { return thread->state == from && thread->line == first[0]->line; };
    if (!std::all_of(first, first + count, is_there)) return false;
    std::for_each(first, first + count, [](auto& thread) { thread->state = READY, thread->shown = thread->offered; });
    return true;
}

// Return whether any barrier was passed.
bool advance(std::unique_ptr<Thread>* block, int size, std::minstd_rand& random) {
    for (bool has_passed = false;; has_passed = true) {
        const unsigned step = random() | 1, start = random();  // an odd step visits all of a power of two
        for (unsigned turn = 0; turn < unsigned(size); turn++) {
            threadIdx.x = (start + turn * step) % size;
            const State state = block[threadIdx.x]->state;
            if (state == READY || state == POLLING) resume(block[threadIdx.x].get());
        }
        bool goes_on = release(block, size, IN_BLOCK_BARRIER);
        for (int warp = 0; warp < size; warp += WARP) goes_on |= release(block + warp, WARP, IN_WARP_BARRIER);
        if (!goes_on) return has_passed;
    }
}

}  // namespace

extern "C" void emulated_wait_for_block(int line) { current->line = line, stop_at(IN_BLOCK_BARRIER); }

extern "C" void emulated_let_other_blocks_run() { stop_at(POLLING); }

extern "C" double emulated_exchange(double value, int distance) {
    current->line = distance, current->offered = value, stop_at(IN_WARP_BARRIER);
    return threads[blockIdx.x * block_size + (threadIdx.x ^ distance)]->shown;
}

extern "C" int emulated_launch(Kernel* function, int blocks, int size, const long* given) {
    static std::minstd_rand random;
    kernel = function, arguments = given, gridDim.x = blocks, block_size = size;
    while (int(threads.size()) < blocks * size) add_thread();
    const auto first = threads.begin(), last = first + blocks * size;
    std::for_each(first, last, [](auto& thread) { thread->state = READY; });
    for (int idle_rounds = 0; !std::all_of(first, last, [](auto& thread) { return thread->state == DONE; });) {
        const int start = random() % blocks;
        idle_rounds++;
        for (int turn = 0; turn < blocks; turn++) {
            blockIdx.x = (start + turn) % blocks;
            if (advance(&threads[blockIdx.x * size], size, random)) idle_rounds = 0;
        }
        if (idle_rounds > PATIENCE) {
            const bool is_polling = std::any_of(first, last, [](auto& thread) { return thread->state == POLLING; });
            threads.clear();
            return is_polling ? DEADLOCKED : DIVERGED;
        }
    }
    return FINISHED;
}
