/* Runs annopt's CUDA on the CPU: g++ -x c++ -I <this folder> kernel.cu. It tells nothing of speed or the memory model.
 *
 * Blocks run one after another, and each thread is a fiber that goes on until it must wait. Device memory is the heap,
 * so AddressSanitizer sees overruns. The machine is tiny, so that small sizes go beyond its limits.
 *
 *   EMULATED_ORDER=reversed   runs the last block and the last thread first
 *   EMULATED_BYTES=N          is the most that one allocation gets; 0 means that there is no device
 *   EMULATED_FAULT=N          makes the N-th launch fail
 */
#pragma once

#include <ucontext.h>

#include <cmath>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#else
#define __sanitizer_start_switch_fiber(fake, bottom, size)
#define __sanitizer_finish_switch_fiber(fake, bottom, size)
#endif

#define __global__
#define __device__
#define __host__
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation = 2, cudaErrorInvalidConfiguration = 9, cudaErrorNoDevice = 100, cudaErrorLaunchFailure = 719 };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount = 2, cudaDevAttrMaxGridDimX = 13, cudaDevAttrMaxGridDimY = 5, cudaDevAttrMaxGridDimZ = 3 };
enum { cudaStreamNonBlocking, cudaStreamCaptureModeThreadLocal, cudaMemAllocationTypePinned, cudaMemLocationTypeDevice, cudaMemPoolAttrReleaseThreshold };
struct cudaMemPoolProps { int allocType; struct { int type, id; } location; };
struct cudaFuncAttributes {};
typedef std::vector<std::function<void()>> *cudaGraph_t, *cudaGraphExec_t;
typedef struct emulated_stream { cudaGraph_t capture; } *cudaStream_t;
typedef void *cudaMemPool_t;

namespace emulation {

enum { STACK = 1 << 16, WHOLE_BLOCK = 0 };

[[noreturn]] inline void fail(const char *cause)
{
    fprintf(stderr, "emulated GPU: %s\n", cause);
    abort();
}

inline long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

struct Fiber {
    void *place[5];
    char *stack;
    bool has_ended, waits;
    unsigned mask; /* The lanes of its warp that it waits for, or WHOLE_BLOCK. */
    int given, taken, partner;
};
inline Fiber fibers[1024], *current;
inline void *scheduler[5];
inline const std::function<void()> *kernel;
inline const void *scheduler_stack;
inline size_t scheduler_bytes;
inline std::recursive_mutex device;
inline std::map<const char *, size_t> allocations;

/* `swapcontext` would make a system call each time. */
__attribute__((noinline, no_sanitize("address", "undefined"))) inline void jump(void **to) { __builtin_longjmp(to, 1); }
__attribute__((noipa, no_sanitize("address", "undefined"))) inline void exchange(void **from, void **to, ucontext_t *first)
{
    if (__builtin_setjmp(from)) return;
    if (first) setcontext(first);
    jump(to);
}

inline void leave()
{
    [[maybe_unused]] void *fake = 0;
    __sanitizer_start_switch_fiber(&fake, scheduler_stack, scheduler_bytes);
    exchange(current->place, scheduler, 0);
    __sanitizer_finish_switch_fiber(fake, &scheduler_stack, &scheduler_bytes);
}

inline void serve()
{
    __sanitizer_finish_switch_fiber(0, &scheduler_stack, &scheduler_bytes);
    for (;; leave()) {
        (*kernel)();
        current->has_ended = true;
    }
}

/* A fiber that has ended starts the kernel anew. */
inline void resume(unsigned thread)
{
    static ucontext_t first;
    [[maybe_unused]] void *fake = 0;
    const bool is_new = !fibers[thread].stack;
    threadIdx = dim3(thread % blockDim.x, thread / blockDim.x, 0);
    current = fibers + thread;
    if (is_new) {
        getcontext(&first);
        first.uc_stack.ss_sp = current->stack = (char *)malloc(STACK);
        first.uc_stack.ss_size = STACK;
        makecontext(&first, serve, 0);
    }
    current->has_ended = current->waits = false;
    __sanitizer_start_switch_fiber(&fake, current->stack, STACK);
    exchange(scheduler, current->place, is_new ? &first : 0);
    __sanitizer_finish_switch_fiber(fake, 0, 0);
    current = 0;
}

inline int wait_for(unsigned mask, int given, int distance)
{
    if (!current) fail("only some threads of a block come to a barrier");
    if (mask != WHOLE_BLOCK && !(mask >> (current - fibers) % 32 & 1)) fail("a lane is missing from its own mask");
    current->mask = mask, current->given = given, current->partner = (int)(current - fibers) ^ distance;
    current->waits = true;
    leave();
    return current->taken;
}

/* Lets the thread and its fellows go on, if all of them wait at the same barrier. */
inline bool release(unsigned thread, unsigned threads)
{
    const unsigned mask = fibers[thread].mask, first = mask == WHOLE_BLOCK ? 0 : thread / 32 * 32;
    const unsigned end = mask == WHOLE_BLOCK ? threads : first + 32;
    auto is_fellow = [&](unsigned k) { return mask == WHOLE_BLOCK || mask >> k % 32 & 1; };
    for (unsigned k = first; k < end; k++)
        if (is_fellow(k) && (fibers[k].has_ended || !fibers[k].waits || fibers[k].mask != mask)) return false;
    for (unsigned k = first; k < end; k++)
        if (is_fellow(k)) fibers[k].taken = fibers[fibers[k].partner].given, fibers[k].waits = false;
    return true;
}

inline void run_block(bool is_reversed)
{
    const unsigned threads = blockDim.x * blockDim.y;
    auto nth = [&](unsigned k) { return is_reversed ? threads - 1 - k : k; };
    /* Fibers are needed only if the first thread waits. */
    resume(0);
    const bool is_plain = fibers[0].has_ended;
    for (unsigned k = 0; k < threads; k++) {
        threadIdx = dim3(nth(k) % blockDim.x, nth(k) / blockDim.x, 0);
        if (nth(k) && is_plain) (*kernel)();
        else if (nth(k)) resume(nth(k));
    }
    for (bool is_left = !is_plain, has_moved; is_left;) {
        is_left = has_moved = false;
        for (unsigned k = 0; k < threads; k++) {
            const Fiber &fiber = fibers[nth(k)];
            while (!fiber.has_ended && (!fiber.waits || release(nth(k), threads))) resume(nth(k)), has_moved = true;
            is_left |= !fiber.has_ended;
        }
        if (is_left && !has_moved) fail("threads wait at different barriers");
    }
}

inline void run(dim3 grid, dim3 block, const std::function<void()> &body)
{
    const std::lock_guard<std::recursive_mutex> only(device);
    const char *order = getenv("EMULATED_ORDER");
    const bool is_reversed = order && !strcmp(order, "reversed");
    const unsigned blocks = grid.x * grid.y * grid.z;
    gridDim = grid, blockDim = block, kernel = &body;
    for (unsigned k = 0; k < blocks; k++) {
        const unsigned at = is_reversed ? blocks - 1 - k : k;
        blockIdx = dim3(at % grid.x, at / grid.x % grid.y, at / grid.x / grid.y);
        run_block(is_reversed);
    }
}

inline bool is_on_device(const void *start, size_t bytes)
{
    const std::lock_guard<std::recursive_mutex> only(device);
    auto found = allocations.upper_bound((const char *)start);
    return found != allocations.begin() && (--found, (const char *)start + bytes <= found->first + found->second);
}

template <class... P, size_t... K> std::function<void()> bound(void (*function)(P...), void **arguments, std::index_sequence<K...>)
{
    std::tuple<P...> values;
    (memcpy(&std::get<K>(values), arguments[K], sizeof(P)), ...);
    return [=] { std::apply(function, values); };
}

} // namespace emulation

inline void __syncthreads() { emulation::wait_for(emulation::WHOLE_BLOCK, 0, 0); }
inline void __syncwarp(unsigned mask) { emulation::wait_for(mask, 0, 0); }
inline int __shfl_xor_sync(unsigned mask, int value, int distance) { return emulation::wait_for(mask, value, distance); }
inline void __threadfence() {}
template <class T> T atomicAdd(T *sum, T term) { return std::exchange(*sum, *sum + term); }
inline unsigned atomicInc(unsigned *count, unsigned last) { return std::exchange(*count, *count >= last ? 0 : *count + 1); }

template <class... P> cudaError_t cudaLaunchKernel(void (*function)(P...), dim3 grid, dim3 block, void **arguments, size_t, cudaStream_t stream)
{
    static thread_local long launches;
    const bool fits = grid.x <= cudaDevAttrMaxGridDimX && grid.y <= cudaDevAttrMaxGridDimY && grid.z <= cudaDevAttrMaxGridDimZ;
    if (!fits || !grid.x || !grid.y || !grid.z || block.x * block.y > 1024) return cudaErrorInvalidConfiguration;
    if (++launches == emulation::setting("EMULATED_FAULT", 0)) return cudaErrorLaunchFailure;
    auto launch = [=, body = emulation::bound(function, arguments, std::index_sequence_for<P...>())] { emulation::run(grid, block, body); };
    if (stream->capture) stream->capture->push_back(launch);
    else launch();
    return cudaSuccess;
}

inline cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t bytes, cudaMemPool_t, cudaStream_t)
{
    const std::lock_guard<std::recursive_mutex> only(emulation::device);
    if (bytes > (size_t)emulation::setting("EMULATED_BYTES", 1L << 36) || !(*pointer = malloc(bytes))) return cudaErrorMemoryAllocation;
    emulation::allocations[(char *)memset(*pointer, 0xff, bytes < 1 << 28 ? bytes : 0)] = bytes;
    return cudaSuccess;
}

inline cudaError_t cudaFreeAsync(void *pointer, cudaStream_t)
{
    const std::lock_guard<std::recursive_mutex> only(emulation::device);
    emulation::allocations.erase((char *)pointer);
    return free(pointer), cudaSuccess;
}

inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t)
{
    using emulation::is_on_device;
    if (is_on_device(to, bytes) == (kind == cudaMemcpyDeviceToHost) || is_on_device(from, bytes) == (kind == cudaMemcpyHostToDevice))
        emulation::fail("a copy is not between the memories that it names");
    return memcpy(to, from, bytes), cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t) { return memset(to, value, bytes), cudaSuccess; }
inline cudaError_t cudaGetDevice(int *device) { return *device = 0, emulation::setting("EMULATED_BYTES", 1) ? cudaSuccess : cudaErrorNoDevice; }
inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) { return *value = attribute, cudaSuccess; }
template <class F> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, F) { return cudaSuccess; }
template <class F> cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, F, int, size_t) { return *blocks = 5, cudaSuccess; }
template <class T> cudaError_t cudaMallocHost(T **pointer, size_t bytes) { return *pointer = (T *)malloc(bytes), cudaSuccess; }
inline cudaError_t cudaFreeHost(void *pointer) { return free(pointer), cudaSuccess; }
inline cudaError_t cudaMemPoolCreate(cudaMemPool_t *, const cudaMemPoolProps *) { return cudaSuccess; }
inline cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void *) { return cudaSuccess; }
inline cudaError_t cudaMemPoolDestroy(cudaMemPool_t) { return cudaSuccess; }
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, int) { return *stream = new emulated_stream(), cudaSuccess; }
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int) { return stream->capture = new std::vector<std::function<void()>>, cudaSuccess; }
inline cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) { return *graph = std::exchange(stream->capture, nullptr), cudaSuccess; }
inline cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *copy, cudaGraph_t graph, int) { return *copy = new auto(*graph), cudaSuccess; }
inline cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }
inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return delete graph, cudaSuccess; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }

inline cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t)
{
    for (const auto &launch : *graph) launch();
    return cudaSuccess;
}

inline const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorNoDevice ? "no device" : error == cudaErrorMemoryAllocation ? "out of memory" : "the launch failed";
}
