// As much of CUDA as netspec's kernels use, for the host's C++ compiler. scheduler.cpp runs the threads.

#define __device__
#define __global__
#define __shared__ static  // one for all blocks: they take turns only where a team meets, when none is using it
#define __noinline__
#define __launch_bounds__(...)
#define __syncthreads() emulated_wait_for_block(__LINE__)

struct Dimension {
    unsigned x;
};

extern "C" {
extern Dimension threadIdx, blockIdx, gridDim;
void emulated_wait_for_block(int line);
double emulated_exchange(double value, int distance);
void emulated_let_other_blocks_run();
}

inline void __threadfence() {}

inline unsigned long long atomicAdd(unsigned long long* counter, unsigned long long more) {
    if (!more) emulated_let_other_blocks_run();
    return (*counter += more) - more;
}

template <class T> T __shfl_xor_sync(unsigned, T value, int distance) { return emulated_exchange(value, distance); }

inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline int __clz(int value) { return __builtin_clz(value); }
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }

#define MATHS(name) \
    inline float name(float x) { return __builtin_##name##f(x); } \
    inline double name(double x) { return __builtin_##name(x); }
MATHS(exp) MATHS(expm1) MATHS(log) MATHS(log1p) MATHS(sqrt) MATHS(fabs)
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
