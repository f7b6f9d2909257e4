// A network's layers. Activations are kept by quad, row and column, and a quad is four channels in
// one word. src/count/plan/model/network.rs describes how the weights are packed.

// Adds the products of four values and four weights, in one instruction where the device has one.
int dot4(uint values, uint weights, int sum) {
#if defined(HAS_DP4A)
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(values), "r"(weights));
    return sum;
#elif defined(__opencl_c_integer_dot_product_input_4x8bit)
    return sum + dot(as_char4(values), as_char4(weights));
#else
    int4 products = convert_int4(as_char4(values)) * convert_int4(as_char4(weights));
    return sum + products.x + products.y + products.z + products.w;
#endif
}

// A work-group makes PATCH_CHANNELS channels of a patch of outputs. Each work-item makes ITEM_ROWS of
// one column, so that its sums fill its registers and each weight that it loads is used that often.
enum { PATCH_WIDTH = 32, PATCH_HEIGHT = 16, PATCH_CHANNELS = 16, ITEM_ROWS = 4, PATCH_ITEMS = 128 };
enum { PACKED_BLOCK = 8, LAYER_SHIFT = 22 };

typedef struct {
    // Of the input.
    uint width, height, quads;
    uint output_quads;
    // Whether `halved` is added to the input, at twice its size.
    uint has_skip;
} LayerSize;

uint input_at(global const uint *input, global const uint *halved, LayerSize size, uint quad, uint x,
              uint y) {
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

// It is inlined so that `side` and `stride` are constants. The input's patch and the weights pass
// through local memory one quad at a time.
static inline __attribute__((always_inline)) void
convolve(const int side, const int stride, local uint *values, local uint *weights,
         global const uint *input, global const uint *halved, LayerSize size,
         global const int *packed, global uint *output) {
    const int across = (PATCH_WIDTH - 1) * stride + side, down = (PATCH_HEIGHT - 1) * stride + side;
    uint width = size.width / stride, height = size.height / stride, id = get_local_id(0);
    uint blocks = (size.output_quads + 3) / 4, patches = (width + PATCH_WIDTH - 1) / PATCH_WIDTH;
    uint block = get_group_id(0) % blocks, patch = get_group_id(0) / blocks;
    uint left = patch % patches * PATCH_WIDTH, top = patch / patches * PATCH_HEIGHT;
    uint column = id % PATCH_WIDTH, first_row = id / PATCH_WIDTH * ITEM_ROWS;
    bool has_outputs = left + column < width && top + first_row < height;
    uint taps = size.quads * side * side, block_len = (taps + 3) * PACKED_BLOCK;
    packed += 2 * block * block_len;

    int sums[ITEM_ROWS][PATCH_CHANNELS] = {{0}};
    for (uint quad = 0; quad < size.quads; quad++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint at = id; at < across * down; at += PATCH_ITEMS) {
            uint x = left * stride + at % across - side / 2, y = top * stride + at / across - side / 2;
            values[at] = input_at(input, halved, size, quad, x, y);
        }
        for (uint at = id; at < side * side * PATCH_CHANNELS; at += PATCH_ITEMS) {
            uint tap = quad * side * side + at / PATCH_CHANNELS;
            weights[at] = packed[at / PACKED_BLOCK % 2 * block_len + tap * PACKED_BLOCK + at % PACKED_BLOCK];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!has_outputs) {
            continue;
        }
#ifdef HAS_DP4A
#pragma unroll
#endif
        for (int tap = 0; tap < side * side; tap++) {
            local const uint *seen = values + (first_row * stride + tap / side) * across + column * stride + tap % side;
#pragma unroll
            for (int channel = 0; channel < PATCH_CHANNELS; channel++) {
#pragma unroll
                for (int row = 0; row < ITEM_ROWS; row++) {
                    sums[row][channel] = dot4(seen[row * stride * across], weights[tap * PATCH_CHANNELS + channel], sums[row][channel]);
                }
            }
        }
    }

#pragma unroll
    for (int quad = 0; quad < PATCH_CHANNELS / 4; quad++) {
        if (!has_outputs || 4 * block + quad >= size.output_quads) {
            break;
        }
        global const int4 *numbers = (global const int4 *)(packed + quad / 2 * block_len + taps * PACKED_BLOCK) + quad % 2;
        int4 biases = numbers[0], limits = numbers[2], multipliers = numbers[4];
#pragma unroll
        for (int row = 0; row < ITEM_ROWS; row++) {
            int4 own = (int4)(sums[row][4 * quad], sums[row][4 * quad + 1], sums[row][4 * quad + 2], sums[row][4 * quad + 3]);
            own = clamp(own + biases, (int4)(0), limits) * multipliers >> LAYER_SHIFT;
            uint y = top + first_row + row;
            if (y < height) {
                output[((4 * block + quad) * height + y) * width + left + column] = own.x | own.y << 8 | own.z << 16 | own.w << 24;
            }
        }
    }
}

__attribute__((reqd_work_group_size(PATCH_ITEMS, 1, 1)))
kernel void convolve_point(global const uint *input, global const uint *halved, LayerSize size,
                           global const int *packed, global uint *output) {
    local uint values[PATCH_WIDTH * PATCH_HEIGHT];
    local uint weights[PATCH_CHANNELS] __attribute__((aligned(16)));
    convolve(1, 1, values, weights, input, halved, size, packed, output);
}

__attribute__((reqd_work_group_size(PATCH_ITEMS, 1, 1)))
kernel void convolve_square(global const uint *input, global const uint *halved, LayerSize size,
                            global const int *packed, global uint *output) {
    local uint values[(PATCH_WIDTH + 2) * (PATCH_HEIGHT + 2)];
    local uint weights[9 * PATCH_CHANNELS] __attribute__((aligned(16)));
    convolve(3, 1, values, weights, input, halved, size, packed, output);
}

__attribute__((reqd_work_group_size(PATCH_ITEMS, 1, 1)))
kernel void convolve_and_halve(global const uint *input, global const uint *halved, LayerSize size,
                               global const int *packed, global uint *output) {
    local uint values[(2 * PATCH_WIDTH + 1) * (2 * PATCH_HEIGHT + 1)];
    local uint weights[9 * PATCH_CHANNELS] __attribute__((aligned(16)));
    convolve(3, 2, values, weights, input, halved, size, packed, output);
}
