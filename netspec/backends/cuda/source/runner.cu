// The loop over updates. `dispatch` is generated ahead of this; call_table.py and launch.py write the tables that it reads.

struct Call {
    word words, kernel;
    word place, together;  // among calls that need not wait for each other
    word rows_slot, rows;  // where a part gives the number of rows or, if that is negative, the number itself
};

struct Step {
    word walk, first, stop;
};

struct Code {
    word step_count, frozen_steps, loss, feed_count;
    word feeds, steps;  // places in this same table, as are calls
};

// What one network is to do in one launch. It fills a cache line, since its blocks poll `arrivals`.
struct Job {
    word code, io_buffer, tables, repeats, first_update, updates;
    unsigned long long arrivals;
    word unused[9];
};

struct Team {
    int rank, size;
    unsigned long long *arrivals, expected;

    // Wait until every thread of the team is here, and can see what the others have written.
    __device__ void meet() {
        __syncthreads();
        if (size == 1) return;
        expected += size;
        if (threadIdx.x == 0) {
            __threadfence();
            atomicAdd(arrivals, 1);
            while (atomicAdd(arrivals, 0) < expected) {}
            __threadfence();
        }
        __syncthreads();
    }
};

__device__ inline void walk(const word* table, Step step, word part, bool is_later_part, Team& team) {
    const int* header = at_address<int>(part);
    Share share = {0, 0, 0, team.size, part, is_later_part};
    const int* turns = step.walk == WHOLE ? nullptr : share.list(step.walk == FORWARD ? FORWARD_TURNS : BACKWARD_TURNS);
    for (int turn = 0; turn < (turns ? turns[0] : 1); turn++) {
        if (turns) share.low = turns[1 + 2 * turn], share.high = turns[2 + 2 * turn];
        for (word at = step.first; at < step.stop; at += table[at]) {
            const Call* call = reinterpret_cast<const Call*>(table + at);
            const int place = call->place, together = call->together;
            if (step.walk == WHOLE) share.high = call->rows_slot < 0 ? call->rows : header[call->rows_slot];
            // Calls that run together start on different blocks, or the small ones would all queue for the first.
            share.first = team.size == 1 ? 0 : (team.rank + place * team.size / together) % team.size;
            dispatch(call->kernel, reinterpret_cast<const word*>(call + 1), share);
            if (place == together - 1) team.meet();
        }
    }
}

// An I/O buffer holds the loss to stop below and then, for each update, its feeds and room for its loss, which starts as NaN.
__device__ inline bool goes_on(const double* io_buffer, double loss) { return loss >= io_buffer[0] && loss - loss == 0; }

__device__ inline void train(const Job& job, double* io_buffer, word tables, Team& team) {
    const word* table = at_address<word>(job.code);
    const Code& code = *reinterpret_cast<const Code*>(table);
    const Step* steps = reinterpret_cast<const Step*>(table + code.steps);
    const int feeds = code.feed_count, finish = code.step_count - 1;
    const bool is_leader = team.rank == 0 && threadIdx.x == 0;
    double* entry = io_buffer + 1 + job.first_update * (feeds + 1);
    if (job.first_update > 0 && !goes_on(io_buffer, entry[-1])) return;
    word part = tables;
    for (int update = 0; update < job.updates; update++, entry += feeds + 1) {
        for (int feed = 0; is_leader && feed < feeds; feed++) *at_address<real>(table[code.feeds + feed]) = entry[feed];
        team.meet();
        if (job.repeats) part = tables;
        // Step 0 is the setup, step 1 prepares, the last one finishes, and those between are for each part.
        bool is_later_part = false;
        const bool is_reused = job.repeats && job.first_update + update > 0 && at_address<int>(part)[IS_LAST];
        for (int step = job.first_update + update > 0; step <= finish; step++) {
            walk(table, steps[step], part, is_later_part, team);
            if (step == 1 && is_reused) step += code.frozen_steps;
            if (step == finish - 1) {
                const int* header = at_address<int>(part);
                if ((is_later_part = !header[IS_LAST])) step = 1;
                part += sizeof(int) * header[LENGTH];
            }
        }
        const double loss = code.loss ? *at_address<real>(code.loss) : 0;
        if (is_leader) entry[feeds] = loss;
        if (!goes_on(io_buffer, loss)) return;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_PROCESSOR)
run(Job* jobs, double* io_buffers, const int* tables, word networks, word team_size) {
    for (int network = blockIdx.x / team_size; network < networks; network += gridDim.x / team_size) {
        Job& job = jobs[network];
        Team team = {int(blockIdx.x % team_size), int(team_size), &job.arrivals, 0};
        train(job, io_buffers + job.io_buffer, word(tables + job.tables), team);
    }
}
