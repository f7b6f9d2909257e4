// The GPU's limit and its strongest peer. peers.py compiles and runs this.
//
//     npp upload BYTES FRAMES SECONDS
//     npp count INPUT STREAMS FPS REPEATS SECONDS
//
// `upload` prints pinned uploads a second. `count` does a colour list, a 2x2 opening and the
// count, unpaced if FPS is 0, and prints a line of JSON for each repeat. INPUT holds the width,
// height and number of frames as 32-bit integers, a table of 2^24 bits, and the BGR frames.

#include <cuda_runtime.h>
#include <npp.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

// Both libraries return 0 for success.
#define CHECK(call)                                                \
    do {                                                           \
        if (int status = (call)) {                                 \
            std::fprintf(stderr, "%s gave %d\n", #call, status);   \
            std::exit(1);                                          \
        }                                                          \
    } while (false)

constexpr size_t TABLE_BYTES = (1 << 24) / 8;
// Masks lie within zeros, since outside the frame is background. This much keeps their rows aligned.
constexpr int MARGIN = 128;
constexpr double WARM_UP_SECONDS = 0.1;

double now() {
    const auto time = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(time).count();
}

Npp8u* on_device(size_t bytes, int fill = 0) {
    Npp8u* memory;
    CHECK(cudaMalloc(&memory, bytes));
    CHECK(cudaMemset(memory, fill, bytes));
    return memory;
}

struct PinnedFrames {
    size_t bytes, count;
    Npp8u* memory;

    PinnedFrames(size_t bytes, size_t count) : bytes(bytes), count(count) {
        CHECK(cudaMallocHost(&memory, bytes * count));
    }
    const Npp8u* operator[](size_t number) const { return memory + number % count * bytes; }
};

// NPP has no table over all three channels, so this step is plain CUDA.
__global__ void look_up(const Npp8u* frame, const Npp8u* table, Npp8u* mask, int width, int pitch) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (x >= width) return;
    const Npp8u* pixel = frame + 3 * (y * width + x);
    const int color = pixel[0] | pixel[1] << 8 | pixel[2] << 16;
    mask[y * pitch + x] = table[color >> 3] >> (color & 7) & 1;
}

NppStreamContext new_stream() {
    NppStreamContext context{};
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    CHECK(cudaStreamCreateWithFlags(&context.hStream, cudaStreamNonBlocking));
    context.nStreamFlags = cudaStreamNonBlocking;
    context.nMultiProcessorCount = device.multiProcessorCount;
    context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
    context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
    context.nSharedMemPerBlock = device.sharedMemPerBlock;
    context.nCudaDevAttrComputeCapabilityMajor = device.major;
    context.nCudaDevAttrComputeCapabilityMinor = device.minor;
    return context;
}

// A stream, with the buffers for one frame at a time.
class Slot {
public:
    Slot(NppiSize size, const Npp8u* table)
        : size(size), pitch((size.width / MARGIN + 3) * MARGIN), table(table) {
        size_t scratch_bytes;
        CHECK(nppiCountInRangeGetBufferHostSize_8u_C1R_Ctx(size, &scratch_bytes, context));
        scratch = on_device(scratch_bytes);
        frame = on_device(3 * size.width * size.height);
        for (Npp8u** image : {&mask, &eroded, &opened}) {
            *image = on_device(pitch * (size.height + 3)) + pitch + MARGIN;
        }
        CHECK(cudaMalloc(&device_pixels, sizeof(int)));
        CHECK(cudaMallocHost(&host_pixels, sizeof(int)));
        CHECK(cudaDeviceSynchronize());
    }

    void submit(const Npp8u* host_frame) {
        submitted_at = now();
        const cudaStream_t stream = context.hStream;
        const size_t bytes = 3 * size.width * size.height;
        CHECK(cudaMemcpyAsync(frame, host_frame, bytes, cudaMemcpyHostToDevice, stream));
        const dim3 blocks((size.width + 255) / 256, size.height);
        look_up<<<blocks, 256, 0, stream>>>(frame, table, mask, size.width, pitch);
        // Opposite anchors make the true opening, which is SciPy's.
        const NppiSize two{2, 2};
        const NppiPoint first{0, 0}, last{1, 1};
        // NPP repeats the edge of its region outwards, so that edge must lie in the zeros.
        const NppiSize wider{size.width + 4, size.height + 1};
        CHECK(nppiErode_8u_C1R_Ctx(mask, pitch, eroded, pitch, wider, ones, two, first, context));
        CHECK(nppiDilate_8u_C1R_Ctx(eroded, pitch, opened, pitch, size, ones, two, last, context));
        CHECK(nppiCountInRange_8u_C1R_Ctx(opened, pitch, size, device_pixels, 1, 255, scratch,
                                          context));
        CHECK(cudaMemcpyAsync(host_pixels, device_pixels, sizeof(int), cudaMemcpyDeviceToHost,
                              stream));
    }

    bool is_done() const {
        const cudaError_t state = cudaStreamQuery(context.hStream);
        if (state != cudaErrorNotReady) CHECK(state);
        return state == cudaSuccess;
    }

    int pixels() const { return *host_pixels; }
    double age_us() const { return 1e6 * (now() - submitted_at); }

private:
    NppiSize size;
    int pitch;
    const Npp8u* table;
    NppStreamContext context = new_stream();
    Npp8u* ones = on_device(4, 1);
    Npp8u *frame, *mask, *eroded, *opened, *scratch;
    int *device_pixels, *host_pixels;
    double submitted_at = 0;
};

struct Run {
    double fps;
    std::vector<int> pixels;
    std::vector<double> latencies_us;
};

// One spinning thread, which is the quickest way both to start on time and to see a result.
Run count_for(double seconds, double fps, std::vector<Slot>& slots, const PinnedFrames& frames) {
    Run run;
    size_t submitted = 0;
    const double start = now();
    while (true) {
        const double elapsed = now() - start;
        const size_t done = run.pixels.size();
        const bool is_over = elapsed >= seconds && submitted >= frames.count;
        const bool is_due = !is_over && (fps == 0 || elapsed >= submitted / fps);
        const Slot& oldest = slots[done % slots.size()];
        if (is_due && submitted - done < slots.size()) {
            slots[submitted % slots.size()].submit(frames[submitted]);
            submitted++;
        } else if (done < submitted && oldest.is_done()) {
            run.latencies_us.push_back(oldest.age_us());
            run.pixels.push_back(oldest.pixels());
        } else if (is_over && done == submitted) {
            run.fps = done / elapsed;
            return run;
        }
    }
}

template <typename Number>
std::string joined(const std::vector<Number>& numbers) {
    std::string text;
    for (Number number : numbers) text += (text.empty() ? "" : ",") + std::to_string(number);
    return text;
}

void read_exactly(void* target, size_t bytes, std::FILE* file) {
    if (file == nullptr || std::fread(target, 1, bytes, file) != bytes) {
        std::fputs("the input is missing or too short\n", stderr);
        std::exit(1);
    }
}

void count(const char* path, int streams, double fps, int repeats, double seconds) {
    std::FILE* file = std::fopen(path, "rb");
    struct { int width, height, frames; } header;
    read_exactly(&header, sizeof header, file);
    std::vector<Npp8u> host_table(TABLE_BYTES);
    read_exactly(host_table.data(), TABLE_BYTES, file);
    const PinnedFrames frames(3 * header.width * header.height, header.frames);
    read_exactly(frames.memory, frames.bytes * frames.count, file);
    std::fclose(file);

    Npp8u* table = on_device(TABLE_BYTES);
    CHECK(cudaMemcpy(table, host_table.data(), TABLE_BYTES, cudaMemcpyHostToDevice));
    std::vector<Slot> slots;
    for (int stream = 0; stream < streams; stream++) {
        slots.emplace_back(NppiSize{header.width, header.height}, table);
    }
    count_for(WARM_UP_SECONDS, 0, slots, frames);
    for (int repeat = 0; repeat < repeats; repeat++) {
        const Run run = count_for(seconds, fps, slots, frames);
        std::printf("{\"fps\":%f,\"pixels\":[%s],\"latencies_us\":[%s]}\n", run.fps,
                    joined(run.pixels).c_str(), joined(run.latencies_us).c_str());
    }
}

void upload(size_t bytes, size_t count, double seconds) {
    const PinnedFrames frames(bytes, count);
    std::memset(frames.memory, 1, bytes * count);
    // Two streams, so that the link is not idle between one copy and the next.
    const cudaStream_t streams[] = {new_stream().hStream, new_stream().hStream};
    Npp8u* const targets[] = {on_device(bytes), on_device(bytes)};
    const auto rate_for = [&](double duration) {
        size_t sent = 0;
        const double start = now();
        while (now() - start < duration) {
            for (size_t number = 0; number < count; number++, sent++) {
                CHECK(cudaMemcpyAsync(targets[sent % 2], frames[sent], bytes,
                                      cudaMemcpyHostToDevice, streams[sent % 2]));
            }
            CHECK(cudaDeviceSynchronize());
        }
        return sent / (now() - start);
    };
    rate_for(WARM_UP_SECONDS);
    std::printf("%f\n", rate_for(seconds));
}

int main(int argc, char** argv) {
    using std::atof, std::atoi, std::atol;
    const std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "upload" && argc == 5) {
        upload(atol(argv[2]), atol(argv[3]), atof(argv[4]));
    } else if (mode == "count" && argc == 7) {
        count(argv[2], atoi(argv[3]), atof(argv[4]), atoi(argv[5]), atof(argv[6]));
    } else {
        std::fputs("usage: npp upload BYTES FRAMES SECONDS\n"
                   "       npp count INPUT STREAMS FPS REPEATS SECONDS\n", stderr);
        return 2;
    }
}
