// Matrix products. cuBLAS cannot be called from a kernel, and its batches must all have one shape.

// c = a @ b. The call's rows are those of a and c or, where a is transposed, the inner dimension.
template <bool TRANSPOSES_A> struct Product {
    Matrix c, a, b;
    int low, high, inner, width;
    bool adds;

    __device__ Product(const word* given, Share share)
        : c(given), a(given + 2), b(given + 4), low(share.low), high(TRANSPOSES_A ? given[8] : share.high),
          inner(TRANSPOSES_A ? share.high : given[8]), width(given[6]), adds(given[7] && share.is_later_part) {}
};

// For a product with a short side, which would leave most of a tile empty.
template <bool TRANSPOSES_A, bool TRANSPOSES_B>
__device__ __noinline__ void thin_product(const word* arguments, Share share) {
    const Product<TRANSPOSES_A> p(arguments, share);
    fill(share, p.c, p.low, p.high, p.width, p.inner, p.adds, [&](int row, int unit, int first, int step) {
        Pack sum = {};
#pragma unroll 4
        for (int k = first; k < p.inner; k += step) {
            Pack right;
            if (TRANSPOSES_B) {
                EACH_LANE right.lane[l] = p.b.at(min(unit + l, p.width - 1), k);
            } else {
                right = p.b.pack(k, unit);
            }
            add_multiple(sum, TRANSPOSES_A ? p.a.at(k, row) : p.a.at(row, k), right);
        }
        return sum;
    });
}

// Brings one operand into shared memory as [k][side], DEPTH of the inner dimension at a time and a pack per thread.
template <int SIDE, int DEPTH, bool INNER_IS_ROWS> struct Operand {
    static const int PACKS_IN_A_ROW = SIDE / PACK + 1;  // one spare, so that columns fall in different banks
    static const int PACKS = DEPTH * PACKS_IN_A_ROW;
    static_assert(SIDE * DEPTH == THREADS * PACK && 4 * PACKS * sizeof(Pack) <= sizeof(scratch), "tiles must fit");

    const real* next;
    int step, k, side, left;
    Pack held;

    __device__ Operand(Matrix matrix, int start, int stop, int inner) {
        const int thread = threadIdx.x;
        k = INNER_IS_ROWS ? thread / (SIDE / PACK) : thread % (DEPTH / PACK) * PACK;
        side = INNER_IS_ROWS ? thread % (SIDE / PACK) * PACK : thread / (DEPTH / PACK);
        next = INNER_IS_ROWS ? &matrix.at(k, start + side) : &matrix.at(start + side, k);
        step = INNER_IS_ROWS ? DEPTH * matrix.stride : DEPTH;
        left = start + side < stop ? inner - k : 0;
    }

    __device__ void fetch() {
        held = Pack{};
        if (left > 0) held = *reinterpret_cast<const Pack*>(next);
    }

    // Apart from `fetch`, so that the wait for memory passes while the last stretch is being multiplied.
    __device__ void put(Pack* tile) {
        if (INNER_IS_ROWS) {
            tile[k * PACKS_IN_A_ROW + side / PACK] = held;
        } else {
            EACH_LANE tile[(k + l) * PACKS_IN_A_ROW + side / PACK].lane[side % PACK] = l < left ? held.lane[l] : 0;
        }
        next += step, left -= DEPTH;
    }
};

// A task is a square of the result, 64 SPAN on a side, of which each thread holds SPAN x SPAN squares of 4 x 4.
// Each result is summed in the order of k, so the size of the tile changes no bit.
template <int SPAN, bool TRANSPOSES_A, bool TRANSPOSES_B>
__device__ __noinline__ void tiled_product(const word* arguments, Share share) {
    const int SIDE = 64 * SPAN, DEPTH = 16 / SPAN;
    const Product<TRANSPOSES_A> p(arguments, share);
    const int across = pieces(p.width, SIDE), x = threadIdx.x % 16, y = threadIdx.x / 16;
    for (int task = share.first; task < across * pieces(p.high - p.low, SIDE); task += share.team) {
        const int top = p.low + task / across * SIDE, left = task % across * SIDE;
        Operand<SIDE, DEPTH, TRANSPOSES_A> a(p.a, top, p.high, p.inner);
        Operand<SIDE, DEPTH, !TRANSPOSES_B> b(p.b, left, p.width, p.inner);
        Pack sums[SPAN * PACK][SPAN] = {};
        a.fetch(), b.fetch();
        for (int stretch = 0; stretch < pieces(p.inner, DEPTH); stretch++) {
            Pack *a_tile = scratch + stretch % 2 * 2 * a.PACKS, *b_tile = a_tile + a.PACKS;
            a.put(a_tile), b.put(b_tile);
            __syncthreads();
            a.fetch(), b.fetch();
            if (top + PACK * y >= p.high) continue;
#pragma unroll
            for (int k = 0; k < DEPTH; k++) {
#pragma unroll
                for (int i = 0; i < SPAN; i++) {
                    const Pack column = a_tile[k * a.PACKS_IN_A_ROW + 16 * i + y];
#pragma unroll
                    for (int j = 0; j < SPAN; j++) {
                        const Pack row = b_tile[k * a.PACKS_IN_A_ROW + 16 * j + x];
                        EACH_LANE add_multiple(sums[PACK * i + l][j], column.lane[l], row);
                    }
                }
            }
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < SPAN * PACK; i++) {
#pragma unroll
            for (int j = 0; j < SPAN; j++) {
                const int row = top + 64 * (i / PACK) + PACK * y + i % PACK, unit = left + 64 * j + PACK * x;
                if (row >= p.high || unit >= p.width) continue;
                if (p.adds) add_multiple(sums[i][j], 1, p.c.pack(row, unit));
                p.c.pack(row, unit) = sums[i][j];
            }
        }
    }
}

// Large tiles read half as much for each multiplication. They pay if they are not too empty, and every block gets one.
template <bool MAY_BE_LARGE, bool TRANSPOSES_A, bool TRANSPOSES_B>
__device__ inline void product(const word* arguments, Share share) {
    const Product<TRANSPOSES_A> p(arguments, share);
    const int rows = p.high - p.low;
    if (min(min(rows, p.inner), p.width) <= THIN)
        return thin_product<TRANSPOSES_A, TRANSPOSES_B>(arguments, share);
    if constexpr (MAY_BE_LARGE) {
        const int large = pieces(rows, 128) * pieces(p.width, 128), small = pieces(rows, 64) * pieces(p.width, 64);
        if (8 * large <= 3 * small && 4 * large >= 3 * share.team)
            return tiled_product<2, TRANSPOSES_A, TRANSPOSES_B>(arguments, share);
    }
    tiled_product<1, TRANSPOSES_A, TRANSPOSES_B>(arguments, share);
}

__device__ __noinline__ void transpose(const word* arguments, Share share) {
    const Matrix out(arguments), source(arguments + 2);
    const int width = arguments[4];
    each_row(share, width, false, [&](int row, int first_unit, int lanes) {
        for (int unit = first_unit; row < share.high && unit < width; unit += PACK * lanes) {
            Pack column;
            EACH_LANE column.lane[l] = source.at(min(unit + l, width - 1), row);
            out.pack(row, unit) = column;
        }
    });
}
