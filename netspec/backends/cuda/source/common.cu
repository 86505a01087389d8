// What all the operations share. `real`, THREADS and the constants that describe tables are defined ahead of this.

typedef long long word;

const int WARP = 32, PACK = 4;

// Rows are padded to whole packs. What the padding holds is of no account, so sums across units must skip it.
struct alignas(16) Pack {
    real lane[PACK];
};

#define EACH_LANE _Pragma("unroll") for (int l = 0; l < PACK; l++)

// Whoever uses this ends with a barrier, so the next user finds it free.
__shared__ Pack scratch[1088];

// Not __cvta_global_to_generic, which says more but sends NVRTC up to version 13.0 into an endless loop.
template <class T> __device__ inline T* at_address(word address) { return reinterpret_cast<T*>(address); }

struct Matrix {
    real* data;
    int stride;

    __device__ Matrix(const word* arguments) : data(at_address<real>(arguments[0])), stride(arguments[1]) {}
    __device__ real& at(int row, int unit) const { return data[word(row) * stride + unit]; }
    __device__ Pack& pack(int row, int unit) const { return reinterpret_cast<Pack&>(at(row, unit)); }
};

// One block's share of a call. The call divides itself into tasks, and the block does `first`, `first + team`, ...
struct Share {
    int low, high;  // rows
    int first, team;
    word part;  // the address of the index tables of the part of the batch in hand
    bool is_later_part;

    __device__ const int* list(word slot) const { return at_address<int>(part) + at_address<int>(part)[slot]; }
};

__device__ inline int pieces(int count, int size) { return (count + size - 1) / size; }

__device__ inline int log2_up(int count) { return count > 1 ? 32 - __clz(count - 1) : 0; }

__device__ inline Pack repeated(real value) { return {{value, value, value, value}}; }

__device__ inline void add_multiple(Pack& sum, real factor, Pack terms) {
    EACH_LANE sum.lane[l] = fma(factor, terms.lane[l], sum.lane[l]);
}

// Call visit(row, first unit, threads that share the row) in every thread, for rows past the last too.
template <class Visit> __device__ inline void each_row(Share share, int width, bool within_a_warp, Visit visit) {
    const int rows = share.high - share.low;
    const int most = within_a_warp || rows >= THREADS / WARP * share.team ? WARP : THREADS;
    const int shift = log2_up(min(pieces(width, PACK), most)), lanes = 1 << shift, at_once = THREADS >> shift;
    for (int task = share.first; task < pieces(rows, at_once); task += share.team)
        visit(share.low + task * at_once + int(threadIdx.x >> shift), PACK * int(threadIdx.x & (lanes - 1)), lanes);
}

__device__ inline real sum_of(real a, real b) { return a + b; }

__device__ inline real max_of(real a, real b) { return a > b ? a : b; }

template <real (*combine)(real, real)> __device__ inline real across_lanes(real value, int lanes) {
    for (int distance = lanes / 2; distance; distance /= 2)
        value = combine(value, __shfl_xor_sync(0xffffffff, value, distance));
    return value;
}
