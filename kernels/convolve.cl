// A network's layers. Activations are kept by quad, row and column, and a quad is four channels in
// one word. src/count/plan/model/network.rs describes how the weights are packed.
//
// A warp of 32 work-items makes four quads, which are called a part, of a strip of outputs. Each
// work-item makes one of those quads at ITEM_COLUMNS x ITEM_ROWS places, and keeps all that it reads
// in registers. A work-group has four warps. The width of every layer is a multiple of ITEM_COLUMNS,
// so rows are read and written as vectors.

enum { ITEM_COLUMNS = 4, ITEM_ROWS = 2, ITEM_PLACES = ITEM_COLUMNS * ITEM_ROWS };
enum { STRIP_WIDTH = 32, WARPS = 4, GROUP_ITEMS = 32 * WARPS };
enum { PACKED_BLOCK = 8, LAYER_SHIFT = 22 };

// The inputs along one axis that `len` outputs see.
#define SEEN(len, side, stride) (((len) - 1) * (stride) + (side))
enum { MOST_SEEN_COLUMNS = SEEN(ITEM_COLUMNS, 3, 2), MOST_SEEN_ROWS = SEEN(ITEM_ROWS, 3, 2) };
// These functions are inlined, so that their `side` and `stride` are constants.
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    // Of the input.
    uint width, height, quads;
    uint output_quads;
    // Whether `halved` is added to the input, at twice its size.
    uint has_skip;
    // The binary logarithm of the outputs along the side of a block, which is computed or not.
    uint block_shift;
    // The outputs of the layer of 1x1 that is joined to this one, if there is one.
    uint joined_quads;
} LayerSize;

// What a work-item's outputs see of one quad of the input, by row and column.
typedef uint Seen[MOST_SEEN_ROWS][MOST_SEEN_COLUMNS];

// Loads what the outputs from `first` on see of one quad. Beyond the input's edges that is zero.
INLINE void load_seen(const int side, const int stride, global const uint *input, LayerSize size,
                      uint quad, uint2 first, Seen seen) {
    const int margin = side / 2;
    uint x = first.x * stride;
#pragma unroll
    for (int row = 0; row < SEEN(ITEM_ROWS, side, stride); row++) {
        uint y = first.y * stride + row - margin;
        bool exists = quad < size.quads && y < size.height && x < size.width;
        global const uint *line = input + ((quad * size.height + y) * size.width + x);
#pragma unroll
        for (int part = 0; part < stride; part++) {
            uint4 words = exists ? ((global const uint4 *)line)[part] : (uint4)(0);
            vstore4(words, part, &seen[row][margin]);
        }
        if (side == 3) {
            seen[row][0] = exists && x > 0 ? line[-1] : 0;
        }
        if (side == 3 && stride == 1) {
            seen[row][ITEM_COLUMNS + 1] = exists && x + 4 < size.width ? line[4] : 0;
        }
    }
}

// Adds a quad of half the size to `seen`, and holds each sum to 127.
INLINE void add_halved(const int side, const int stride, global const uint *halved, LayerSize size,
                       uint quad, uint2 first, Seen seen) {
    const int margin = side / 2;
    uint width = size.width / 2, height = size.height / 2, added[MOST_SEEN_COLUMNS];
#pragma unroll
    for (int row = 0; row < SEEN(ITEM_ROWS, side, stride); row++) {
#pragma unroll
        for (int column = 0; column < SEEN(ITEM_COLUMNS, side, stride); column++) {
            int across = column + margin, down = row + margin;
            if ((row == 0 || down % 2 == 0) && (column == 0 || across % 2 == 0)) {
                uint2 at = first * stride / 2 + (uint2)(across / 2 - margin, down / 2 - margin);
                bool exists = quad < size.quads && at.x < width && at.y < height;
                added[across / 2] = exists ? halved[(quad * height + at.y) * width + at.x] : 0;
            }
            // Two activations cannot carry into the next byte.
            uint sums = seen[row][column] + added[across / 2], over = sums & 0x80808080u;
            seen[row][column] = (sums | (over - (over >> 7))) & 0x7f7f7f7fu;
        }
    }
}

#ifdef HAS_MMA
// NVIDIA's tensor cores take four quads at once, from four neighbouring work-items.
enum { QUADS_AT_ONCE = 4 };

// The 32 work-items of a warp multiply 16 places of four quads by the weights of eight channels.
// Lane 4 * g + t gives quad t of two of its places, and of channel g. For each of its two places it
// gets the sums of the channels 2 * t and 2 * t + 1.
INLINE void warp_product(uint one, uint other, int weights, int *of_one, int *of_other) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 "
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+r"(of_one[0]), "+r"(of_one[2]), "+r"(of_other[0]), "+r"(of_other[2])
                 : "r"(one), "r"(other), "r"(weights));
}

// All work-items of a warp must take part in a product.
bool takes_part(uint live) {
    asm volatile("redux.sync.or.b32 %0, %0, 0xffffffff;" : "+r"(live));
    return live != 0;
}

// The part's channel at which this work-item's weights start. One product takes the even channels
// and another the odd ones, so that each work-item ends with a whole quad.
uint first_weighted_channel(void) {
    return get_local_id(0) % 32 / 4 * 2;
}

// Adds what one tap gives to the sums of a row's four places. `values` lie `stride` apart.
INLINE void add_tap(const int stride, const uint *values, global const int *weights,
                    int sums[ITEM_COLUMNS][4]) {
    int2 own = *(global const int2 *)weights;
#pragma unroll
    for (int column = 0; column < 2; column++) {
        uint one = values[column * stride], other = values[(column + 2) * stride];
        warp_product(one, other, own.x, sums[column], sums[column + 2]);
        warp_product(one, other, own.y, sums[column] + 1, sums[column + 2] + 1);
    }
}
#else
enum { QUADS_AT_ONCE = 1 };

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

bool takes_part(uint live) {
    return live != 0;
}

uint first_weighted_channel(void) {
    return get_local_id(0) % 4 * 4;
}

INLINE void add_tap(const int stride, const uint *values, global const int *weights,
                    int sums[ITEM_COLUMNS][4]) {
#pragma unroll
    for (int at = 0; at < 4 * ITEM_COLUMNS; at++) {
        sums[at / 4][at % 4] = dot4(values[at / 4 * stride], weights[at % 4], sums[at / 4][at % 4]);
    }
}
#endif

// A bit for each of a work-item's places that is computed. `outputs` is their width and height.
uint live_places(global const uint *is_live, uint2 outputs, uint shift, uint2 first) {
    is_live += own_start(outputs.x * outputs.y >> 2 * shift);
    bool is_one_block = shift >= 2;
    uint live = 0;
    for (int place = 0; place < (is_one_block ? 1 : ITEM_PLACES); place++) {
        uint2 at = first + (uint2)(place % ITEM_COLUMNS, place / ITEM_COLUMNS);
        if (at.x < outputs.x && at.y < outputs.y &&
            is_live[(at.y >> shift) * (outputs.x >> shift) + (at.x >> shift)]) {
            live |= is_one_block ? ~0u : 1u << place;
        }
    }
    return live;
}

// A work-item's share of a layer's packed numbers.
typedef struct {
    global const int *weights;
    // Its quad's biases, limits and multipliers, which lie two vectors apart.
    global const int4 *numbers;
} Share;

typedef int Totals[ITEM_ROWS][ITEM_COLUMNS][4];

// Finds the work-item's `share` of a part, and starts `sums` at their biases.
INLINE void start_part(global const int *packed, uint taps, uint part, Share *share, Totals sums) {
    uint block_len = (taps + 3) * PACKED_BLOCK, quad = 4 * part + get_local_id(0) % 4;
    uint channel = 16 * part + first_weighted_channel();
    share->weights = packed + channel / PACKED_BLOCK * block_len + channel % PACKED_BLOCK;
    share->numbers =
        (global const int4 *)(packed + quad / 2 * block_len + taps * PACKED_BLOCK) + quad % 2;
#pragma unroll
    for (int place = 0; place < ITEM_PLACES; place++) {
        vstore4(share->numbers[0], 0, sums[place / ITEM_COLUMNS][place % ITEM_COLUMNS]);
    }
}

// The work-item's outputs in one of its rows.
INLINE uint4 activations(global const int4 *numbers, Totals sums, uint live, int row) {
    // This brings each activation into the highest byte of its product.
    int4 limits = numbers[2], multipliers = numbers[4] << (24 - LAYER_SHIFT);
    uint words[ITEM_COLUMNS];
#pragma unroll
    for (int column = 0; column < ITEM_COLUMNS; column++) {
        int4 scaled = clamp(vload4(0, sums[row][column]), (int4)(0), limits) * multipliers;
        bool is_computed = live >> (row * ITEM_COLUMNS + column) & 1;
        words[column] = is_computed ? as_uint(as_uchar16(scaled).s37bf) : 0;
    }
    return vload4(0, words);
}

// A work-group makes one part of four strips. With `is_joined` it makes all parts of fewer strips,
// and hands them through `between` to the next layer, whose numbers are `joined`.
INLINE void convolve(const int side, const int stride, const bool is_joined,
                     global const uint *input, global const uint *halved, LayerSize size,
                     global const int *packed, global const int *joined,
                     global const uint *is_live, local uint4 *between, global uint *output) {
    uint2 outputs = (uint2)(size.width, size.height) / stride;
    uint parts = (size.output_quads + 3) / 4, across = (outputs.x + STRIP_WIDTH - 1) / STRIP_WIDTH;
    uint strip_warps = !is_joined ? 1 : parts > 2 ? WARPS : parts, groups = is_joined ? 1 : parts;
    uint id = get_local_id(0), part = (uint)get_group_id(0) % groups + id / 32 % strip_warps;
    uint patch = (uint)get_group_id(0) / groups;
    uint2 first = (uint2)(patch % across * STRIP_WIDTH + id % 32 / 4 * ITEM_COLUMNS,
                          (patch / across * WARPS + id / 32) / strip_warps * ITEM_ROWS);
    input += own_start(size.width * size.height * size.quads);
    halved += size.has_skip * own_start(size.width * size.height / 4 * size.quads);

    Totals sums;
    Share share;
    start_part(packed, size.quads * side * side, min(part, parts - 1), &share, sums);
    uint live = live_places(is_live, outputs, size.block_shift, first);
    uint quads = takes_part(live) && part < parts ? size.quads : 0;
    for (uint done = 0; done < quads; done += QUADS_AT_ONCE) {
        uint quad = done + id % QUADS_AT_ONCE;
        Seen seen;
        load_seen(side, stride, input, size, quad, first, seen);
        if (size.has_skip) {
            add_halved(side, stride, halved, size, quad, first, seen);
        }
        global const int *own = share.weights + min(quad, quads - 1) * side * side * PACKED_BLOCK;
#pragma unroll
        for (int at = 0; at < side * side * ITEM_ROWS; at++) {
            int tap = at / ITEM_ROWS, row = at % ITEM_ROWS;
            add_tap(stride, &seen[row * stride + tap / side][tap % side], own + tap * PACKED_BLOCK,
                    sums[row]);
        }
    }

    if (is_joined) {
#pragma unroll
        for (int row = 0; row < ITEM_ROWS; row++) {
            between[row * GROUP_ITEMS + id] = activations(share.numbers, sums, live, row);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        // This is the work-item that has made the first quad of the same places.
        between += id / 4 * 4 - 32 * part;
        parts = (size.joined_quads + 3) / 4;
        start_part(joined, size.output_quads, min(part, parts - 1), &share, sums);
        quads = takes_part(live) && part < parts ? size.output_quads : 0;
        for (uint done = 0; done < quads; done += QUADS_AT_ONCE) {
            uint quad = done + id % QUADS_AT_ONCE;
#pragma unroll
            for (int row = 0; row < ITEM_ROWS; row++) {
                uint values[ITEM_COLUMNS];
                vstore4(between[row * GROUP_ITEMS + quad / 4 * 32 + quad % 4], 0, values);
                add_tap(1, values, share.weights + quad * PACKED_BLOCK, sums[row]);
            }
        }
    }

    uint own_quad = 4 * part + id % 4, all = is_joined ? size.joined_quads : size.output_quads;
    output += own_start(outputs.x * outputs.y * all);
#pragma unroll
    for (int row = 0; row < ITEM_ROWS; row++) {
        if (first.x < outputs.x && first.y + row < outputs.y && own_quad < all) {
            uint at = (own_quad * outputs.y + first.y + row) * outputs.x + first.x;
            *(global uint4 *)(output + at) = activations(share.numbers, sums, live, row);
        }
    }
}

#define LAYER_KERNEL(name, side, stride, is_joined) \
    __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) \
    kernel void name(global const uint *restrict input, global const uint *restrict halved, \
                     LayerSize size, global const int *restrict packed, \
                     global const int *restrict joined, global const uint *restrict is_live, \
                     global uint *restrict output) { \
        local uint4 between[is_joined ? ITEM_ROWS * GROUP_ITEMS : 1]; \
        convolve(side, stride, is_joined, input, halved, size, packed, joined, is_live, between, \
                 output); \
    }

LAYER_KERNEL(convolve_point, 1, 1, 0)
LAYER_KERNEL(convolve_square, 3, 1, 0)
LAYER_KERNEL(convolve_and_halve, 3, 2, 0)
LAYER_KERNEL(convolve_and_narrow, 3, 1, 1)
