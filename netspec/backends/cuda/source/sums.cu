// Operations in which each pack of the result is a sum of many terms, taken in a fixed order.

// Fill rows `low` to `high` of `out`. sum(row, unit, first, step) adds up every step-th term from the first.
// Long sums and small results are shared among several threads each, by a rule that looks only at their shape.
template <class Sum>
__device__ inline void fill(Share share, Matrix out, int low, int high, int width, int terms, bool adds, Sum sum) {
    const int packs = pieces(width, PACK), results = (high - low) * packs;
    const int to_fill_a_block = min(log2_up(THREADS) - log2_up(results), log2_up(terms) - 1);
    const int shift = max(0, min(log2_up(WARP), max(log2_up(terms) - 5, to_fill_a_block)));
    const int slices = 1 << shift, at_once = THREADS >> shift;
    const int slice = threadIdx.x * slices / THREADS, place = threadIdx.x & (at_once - 1);
    for (int task = share.first; task < pieces(results, at_once); task += share.team) {
        const int result = task * at_once + place, row = low + result / packs, unit = PACK * (result % packs);
        Pack found = {};
        if (result < results) found = sum(row, unit, slice, slices);
        if (slices > 1) {
            scratch[threadIdx.x] = found;
            __syncthreads();
            if (slice == 0)
                for (int other = 1; other < slices; other++) add_multiple(found, 1, scratch[other * at_once + place]);
            __syncthreads();
        }
        if (result < results && slice == 0) {
            if (adds) add_multiple(found, 1, out.pack(row, unit));
            out.pack(row, unit) = found;
        }
    }
}

// The arguments of every sum begin with these.
struct Summing {
    Matrix out, source;
    int width;
    bool adds;
    const word* more;

    __device__ Summing(const word* a, Share share)
        : out(a), source(a + 2), width(a[4]), adds(a[5] + share.is_later_part >= 2), more(a + 6) {}
};

__device__ __noinline__ void sum_of_rows(const word* arguments, Share share) {
    const Summing s(arguments, share);
    fill(share, s.out, 0, 1, s.width, share.high, s.adds, [&](int, int unit, int first, int step) {
        Pack sum = {};
#pragma unroll 4
        for (int row = first; row < share.high; row += step) add_multiple(sum, 1, s.source.pack(row, unit));
        return sum;
    });
}

// Each row of the result has a list of terms, from starts[entry(row)]. term(sum, place, unit) adds the one at a place.
template <class Entry, class Term>
__device__ inline void sum_lists(const Summing& s, Share share, const int* starts, int usual, Entry entry, Term term) {
    fill(share, s.out, share.low, share.high, s.width, usual, s.adds, [&](int row, int unit, int first, int step) {
        const int list = entry(row), stop = starts[list + 1];
        Pack sum = {};
#pragma unroll 4
        for (int place = starts[list] + first; place < stop; place += step) term(sum, place, unit);
        return sum;
    });
}

// The host has turned the index round: each row of the result lists its terms, so no two threads add to one place.
template <class Term> __device__ inline void sum_inverted(const Summing& s, Share share, const int* starts, Term term) {
    const int usual = (starts[share.high] - starts[share.low]) / max(1, share.high - share.low);
    sum_lists(s, share, starts, usual, [](int row) { return row; }, term);
}

__device__ __noinline__ void scatter(const word* arguments, Share share) {
    const Summing s(arguments, share);
    const int *starts = share.list(s.more[0]), *rows = share.list(s.more[0] + 1);
    sum_inverted(s, share, starts, [&](Pack& sum, int place, int unit) {
        add_multiple(sum, 1, s.source.pack(rows[place], unit));
    });
}

__device__ __noinline__ void transposed_sparse_product(const word* arguments, Share share) {
    const Summing s(arguments, share);
    const int *starts = share.list(s.more[0]), *rows = share.list(s.more[0] + 1), *cells = share.list(s.more[0] + 2);
    const real* values = at_address<real>(s.more[1]);
    sum_inverted(s, share, starts, [&](Pack& sum, int place, int unit) {
        add_multiple(sum, values[cells[place]], s.source.pack(rows[place], unit));
    });
}

__device__ __noinline__ void sparse_product(const word* arguments, Share share) {
    const Summing s(arguments, share);
    const int *index = share.list(s.more[0]), *starts = at_address<int>(s.more[2]);
    const int* columns = at_address<int>(s.more[3]);
    const real* values = at_address<real>(s.more[1]);
    sum_lists(s, share, starts, s.more[4], [&](int row) { return index[row]; }, [&](Pack& sum, int place, int unit) {
        add_multiple(sum, values[place], s.source.pack(columns[place], unit));
    });
}

// Each unit of the result has its own list of weights, and of the units that they come from.
__device__ __noinline__ void fixed_product(const word* arguments, Share share) {
    const Summing s(arguments, share);
    const real* values = at_address<real>(s.more[0]);
    const int *starts = at_address<int>(s.more[1]), *columns = at_address<int>(s.more[2]);
    fill(share, s.out, share.low, share.high, s.width, s.more[3], s.adds, [&](int row, int unit, int first, int step) {
        Pack sum = {};
        EACH_LANE if (unit + l < s.width)
            for (int place = starts[unit + l] + first; place < starts[unit + l + 1]; place += step)
                sum.lane[l] = fma(values[place], s.source.at(row, columns[place]), sum.lane[l]);
        return sum;
    });
}
