// What all kernels share. The files of this folder are built as one program, in OpenCL C 1.2.
//
// A launch's first dimension has more work-items than there is work, up to a whole number of
// work-groups. Its second numbers the frames of a batch, which lie one after another in every
// buffer. Geometry is always an argument, so a new size builds nothing.

// Where this work-item's frame starts in a buffer that has `len` items for each frame.
size_t own_start(size_t len) {
    return get_global_id(1) * len;
}

// The size of a mask or plane. Rows are numbered on through the planes of a stack. A mask's row
// takes `stride` 64-bit words; pixel x is bit x % 64 of word x / 64, and all other bits are clear.
typedef struct {
    uint width;
    uint height;
    uint depth;
    uint stride;
} Extent;

// The numbers that the host reads back for each chain of steps.
enum {
    HEADER_THRESHOLD,
    HEADER_PIXELS,
    HEADER_GAPS,
    HEADER_RUNS,
    HEADER_OBJECTS,
    HEADER_BASINS,
    HEADER_PASSES,
    // The last round in which basins merged, from 1.
    HEADER_ROUNDS,
    HEADER_HAS_LONG_CLIMBS,
    // What a model has found: the objects' diameter, and the step of resampling that suits it.
    HEADER_DIAMETER,
    HEADER_STEP,
    HEADER_WORDS = 16
};

uint row_count(Extent extent) {
    return extent.height * extent.depth;
}

uint pixel_count(Extent extent) {
    return extent.width * row_count(extent);
}

uint word_count(Extent extent) {
    return extent.stride * row_count(extent);
}

// The bits of a row's word that are pixels.
ulong pixel_bits(Extent extent, uint word) {
    uint left = sub_sat(extent.width, 64 * word);
    return left >= 64 ? ~0UL : (1UL << left) - 1;
}

// The place of the lowest set bit. OpenCL C 1.2 has no ctz.
uint lowest_bit(ulong bits) {
    return popcount(~bits & (bits - 1));
}

// Adds to a 64-bit sum, which is kept as a low and a high word.
void add_long(global uint *sum, uint value) {
    if (atomic_add(&sum[0], value) > ~value) {
        atomic_inc(&sum[1]);
    }
}

// Zeroes the sums of a chain. Called by the kernel that makes the chain's first mask.
void start_header(global uint *headers) {
    for (int word = HEADER_PIXELS; get_global_id(0) == 0 && word < HEADER_DIAMETER; word++) {
        headers[own_start(HEADER_WORDS) + word] = 0;
    }
}
