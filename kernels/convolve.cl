// A network's layers. Activations are kept by quad, row and column, and a quad is four channels in
// one word. src/count/plan/model/network.rs describes how the weights are packed.

// Adds the products of four values and four weights, in one instruction where the device has one.
int dot4(uint values, uint weights, int sum) {
#if defined(HAS_DP4A)
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(values), "r"(weights));
    return sum;
#elif defined(HAS_DOT_PRODUCT)
    return sum + dot_4x8packed_ss_int(values, weights);
#else
    int4 products = convert_int4(as_char4(values)) * convert_int4(as_char4(weights));
    return sum + products.x + products.y + products.z + products.w;
#endif
}

// A work-group makes PATCH_CHANNELS channels of a patch of outputs.
enum { PATCH_WIDTH = 32, PATCH_HEIGHT = 16, PATCH_CHANNELS = 16, ITEM_ROWS = 4, PATCH_ITEMS = 128 };
enum { PACKED_BLOCK = 8, LAYER_SHIFT = 22 };

typedef struct {
    // Of the input.
    uint width, height, quads;
    uint output_quads;
    // Whether `halved` is added to the input, at twice its size.
    uint has_skip;
    // The binary logarithm of the outputs along the side of a block, which is computed or not.
    uint block_shift;
} LayerSize;

uint input_at(global const uint *input, global const uint *halved, LayerSize size, uint quad,
              uint x, uint y) {
    if (x >= size.width || y >= size.height) {
        return 0;
    }
    uint row = quad * size.height + y, values = input[row * size.width + x];
    if (!size.has_skip) {
        return values;
    }
    // Two activations cannot carry into the next byte. Each sum is held to 127.
    values += halved[row / 2 * (size.width / 2) + x / 2];
    uint over = values & 0x80808080u;
    return (values | (over - (over >> 7))) & 0x7f7f7f7fu;
}

// What a work-group makes: where its patch lies, and the packed numbers of its two blocks of
// outputs.
typedef struct {
    uint width, height, left, top, first_quad;
    global const int *packed;
    uint taps, block_len;
    // Which of the frame's blocks are computed.
    global const uchar *is_live;
} Patch;

Patch own_patch(int side, int stride, LayerSize size, global const int *packed,
                global const uchar *is_live) {
    Patch own = {size.width / stride, size.height / stride};
    uint blocks = (size.output_quads + 3) / 4, across = (own.width + PATCH_WIDTH - 1) / PATCH_WIDTH;
    uint block = get_group_id(0) % blocks, number = get_group_id(0) / blocks;
    own.left = number % across * PATCH_WIDTH;
    own.top = number / across * PATCH_HEIGHT;
    own.first_quad = 4 * block;
    own.taps = size.quads * side * side;
    own.block_len = (own.taps + 3) * PACKED_BLOCK;
    own.packed = packed + 2 * block * own.block_len;
    own.is_live = is_live + own_start(own.width * own.height >> 2 * size.block_shift);
    return own;
}

// Whether any block of the patch is computed. Where it has many blocks, they are not looked at.
bool may_be_live(Patch patch, LayerSize size) {
    uint shift = size.block_shift, any_live = shift < 3;
    uint right = (min(patch.left + PATCH_WIDTH, patch.width) - 1) >> shift;
    uint bottom = (min(patch.top + PATCH_HEIGHT, patch.height) - 1) >> shift;
    for (uint y = patch.top >> shift; y <= bottom && shift >= 3; y++) {
        for (uint x = patch.left >> shift; x <= right; x++) {
            any_live |= patch.is_live[y * (patch.width >> shift) + x];
        }
    }
    return any_live;
}

uint weights_of(Patch patch, uint tap, uint channel) {
    return patch.packed[channel / PACKED_BLOCK * patch.block_len + tap * PACKED_BLOCK +
                        channel % PACKED_BLOCK];
}

// Turns the sums of one of the patch's quads into activations, at a place within the patch.
void store_quad(Patch patch, LayerSize size, uint quad, uint column, uint row, int4 sums,
                global uint *restrict output) {
    uint x = patch.left + column, y = patch.top + row;
    if (x >= patch.width || y >= patch.height || patch.first_quad + quad >= size.output_quads) {
        return;
    }
    // The biases, the limits and the multipliers of a block are two vectors each.
    global const int *after_weights =
        patch.packed + quad / 2 * patch.block_len + patch.taps * PACKED_BLOCK;
    global const int4 *numbers = (global const int4 *)after_weights + quad % 2;
    int4 own = clamp(sums + numbers[0], (int4)(0), numbers[2]) * numbers[4] >> LAYER_SHIFT;
    uint shift = size.block_shift;
    bool is_live = patch.is_live[(y >> shift) * (patch.width >> shift) + (x >> shift)];
    output[((patch.first_quad + quad) * patch.height + y) * patch.width + x] =
        is_live ? own.x | own.y << 8 | own.z << 16 | own.w << 24 : 0;
}

// The inputs along one axis that `len` outputs see.
#define SEEN(len, side, stride) (((len) - 1) * (stride) + (side))
// The words of local memory for one quad of a patch's input. Quads lie eight banks apart.
#define QUAD_WORDS(side, stride) \
    ((SEEN(PATCH_WIDTH, side, stride) * SEEN(PATCH_HEIGHT, side, stride) + 31) / 32 * 32 + 8)
// These functions are inlined, so that their first arguments are constants.
#define INLINE static inline __attribute__((always_inline))

// Brings `count` quads of the patch's input into local memory.
INLINE void load_quads(const int side, const int stride, const int count, local uint *values,
                       global const uint *input, global const uint *halved, LayerSize size,
                       Patch patch, uint first) {
    const int across = SEEN(PATCH_WIDTH, side, stride), down = SEEN(PATCH_HEIGHT, side, stride);
    for (uint at = get_local_id(0); at < across * down; at += PATCH_ITEMS) {
        uint x = patch.left * stride + at % across - side / 2;
        uint y = patch.top * stride + at / across - side / 2;
#pragma unroll
        for (int quad = 0; quad < count; quad++) {
            values[quad * QUAD_WORDS(side, stride) + at] =
                input_at(input, halved, size, first + quad, x, y);
        }
    }
}

// Each work-item makes ITEM_ROWS of one column, so that its sums fill its registers and each weight
// that it loads is used that often. Input and weights pass through local memory a quad at a time.
INLINE void convolve_by_dots(const int side, const int stride, local uint *values,
                             local uint *weights, global const uint *input,
                             global const uint *halved, LayerSize size, Patch patch,
                             global uint *output) {
    const int across = SEEN(PATCH_WIDTH, side, stride);
    uint id = get_local_id(0), column = id % PATCH_WIDTH, first_row = id / PATCH_WIDTH * ITEM_ROWS;
    bool has_outputs = patch.left + column < patch.width && patch.top + first_row < patch.height;
    int sums[ITEM_ROWS][PATCH_CHANNELS] = {{0}};
    for (uint quad = 0; quad < size.quads; quad++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        load_quads(side, stride, 1, values, input, halved, size, patch, quad);
        for (uint at = id; at < side * side * PATCH_CHANNELS; at += PATCH_ITEMS) {
            weights[at] =
                weights_of(patch, quad * side * side + at / PATCH_CHANNELS, at % PATCH_CHANNELS);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!has_outputs) {
            continue;
        }
#ifdef HAS_DP4A
#pragma unroll
#endif
        for (int tap = 0; tap < side * side; tap++) {
            local const uint *seen =
                values + (first_row * stride + tap / side) * across + column * stride + tap % side;
#pragma unroll
            for (int channel = 0; channel < PATCH_CHANNELS; channel++) {
                uint own = weights[tap * PATCH_CHANNELS + channel];
#pragma unroll
                for (int row = 0; row < ITEM_ROWS; row++) {
                    sums[row][channel] = dot4(seen[row * stride * across], own, sums[row][channel]);
                }
            }
        }
    }
#pragma unroll
    for (int at = 0; at < ITEM_ROWS * 4; at++) {
        int row = at % ITEM_ROWS, first = at / ITEM_ROWS * 4;
        int4 own = (int4)(sums[row][first], sums[row][first + 1], sums[row][first + 2],
                          sums[row][first + 3]);
        store_quad(patch, size, first / 4, column, first_row + row, own, output);
    }
}

#ifdef HAS_MMA
// NVIDIA's tensor cores take four quads at once.
enum { LOCAL_QUADS = 4 };

// The 32 work-items of a warp multiply 16 places of four quads by the weights of eight channels.
// Lane 4 * g + t gives quad t of the places g and g + 8, and of channel g. It gets the channels 2 *
// t and 2 * t + 1 of those two places.
int4 warp_product(uint first_place, uint second_place, uint weights, int4 sums) {
    int a = sums.x, b = sums.y, c = sums.z, d = sums.w;
    asm volatile("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 "
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+r"(a), "+r"(b), "+r"(c), "+r"(d)
                 : "r"(first_place), "r"(second_place), "r"(weights));
    return (int4)(a, b, c, d);
}

// Each warp makes ITEM_ROWS of the patch, in pieces of 16 places. The channels are dealt out to two
// products so that each lane ends with one whole quad.
INLINE void convolve_by_warps(const int side, const int stride, local uint *values,
                              local uint *weights, global const uint *input,
                              global const uint *halved, LayerSize size, Patch patch,
                              global uint *output) {
    const int across = SEEN(PATCH_WIDTH, side, stride);
    uint id = get_local_id(0), lane = id % 32, first_row = id / 32 * ITEM_ROWS;
    int4 sums[2 * ITEM_ROWS][2] = {{0}};
    for (uint quad = 0; quad < size.quads; quad += 4) {
        barrier(CLK_LOCAL_MEM_FENCE);
        load_quads(side, stride, 4, values, input, halved, size, patch, quad);
        for (uint at = id; at < side * side * 64; at += PATCH_ITEMS) {
            uint channel = lane / 8 * 4 + at / 32 % 2 * 2 + lane / 4 % 2;
            weights[at] = weights_of(patch, (quad + lane % 4) * side * side + at / 64, channel);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        local const uint *own =
            values + lane % 4 * QUAD_WORDS(side, stride) + (first_row * across + lane / 4) * stride;
#pragma unroll
        for (int tap = 0; tap < side * side; tap++) {
            uint low = weights[64 * tap + lane], high = weights[64 * tap + 32 + lane];
#pragma unroll
            for (int piece = 0; piece < 2 * ITEM_ROWS; piece++) {
                int at = (piece / 2 * stride + tap / side) * across + piece % 2 * 16 * stride +
                         tap % side;
                uint first = own[at], second = own[at + 8 * stride];
                sums[piece][0] = warp_product(first, second, low, sums[piece][0]);
                sums[piece][1] = warp_product(first, second, high, sums[piece][1]);
            }
        }
    }
#pragma unroll
    for (int piece = 0; piece < 2 * ITEM_ROWS; piece++) {
        uint column = piece % 2 * 16 + lane / 4, row = first_row + piece / 2;
        int4 low = sums[piece][0], high = sums[piece][1];
        store_quad(patch, size, lane % 4, column, row, (int4)(low.xy, high.xy), output);
        store_quad(patch, size, lane % 4, column + 8, row, (int4)(low.zw, high.zw), output);
    }
}
#else
enum { LOCAL_QUADS = 1 };
#endif

INLINE void convolve(const int side, const int stride, local uint *values, local uint *weights,
                     global const uint *input, global const uint *halved, LayerSize size,
                     global const int *packed, global const uchar *is_live, global uint *output) {
    Patch patch = own_patch(side, stride, size, packed, is_live);
    input += own_start(size.width * size.height * size.quads);
    halved += size.has_skip * own_start(size.width * size.height / 4 * size.quads);
    output += own_start(patch.width * patch.height * size.output_quads);
    // Without any input to add up, the patch is only filled with its zeros.
    size.quads *= may_be_live(patch, size);
#ifdef HAS_MMA
    if (size.quads % 4 == 0) {
        convolve_by_warps(side, stride, values, weights, input, halved, size, patch, output);
        return;
    }
#endif
    convolve_by_dots(side, stride, values, weights, input, halved, size, patch, output);
}

__attribute__((reqd_work_group_size(PATCH_ITEMS, 1, 1)))
kernel void convolve_point(global const uint *restrict input, global const uint *restrict halved,
                           LayerSize size, global const int *restrict packed,
                           global const uchar *restrict is_live, global uint *restrict output) {
    local uint values[LOCAL_QUADS * QUAD_WORDS(1, 1)];
    local uint weights[LOCAL_QUADS * PATCH_CHANNELS] __attribute__((aligned(16)));
    convolve(1, 1, values, weights, input, halved, size, packed, is_live, output);
}

__attribute__((reqd_work_group_size(PATCH_ITEMS, 1, 1)))
kernel void convolve_square(global const uint *restrict input, global const uint *restrict halved,
                            LayerSize size, global const int *restrict packed,
                            global const uchar *restrict is_live, global uint *restrict output) {
    local uint values[LOCAL_QUADS * QUAD_WORDS(3, 1)];
    local uint weights[LOCAL_QUADS * 9 * PATCH_CHANNELS] __attribute__((aligned(16)));
    convolve(3, 1, values, weights, input, halved, size, packed, is_live, output);
}

__attribute__((reqd_work_group_size(PATCH_ITEMS, 1, 1)))
kernel void convolve_and_halve(global const uint *restrict input, global const uint *restrict halved,
                               LayerSize size, global const int *restrict packed,
                               global const uchar *restrict is_live, global uint *restrict output) {
    local uint values[LOCAL_QUADS * QUAD_WORDS(3, 2)];
    local uint weights[LOCAL_QUADS * 9 * PATCH_CHANNELS] __attribute__((aligned(16)));
    convolve(3, 2, values, weights, input, halved, size, packed, is_live, output);
}
