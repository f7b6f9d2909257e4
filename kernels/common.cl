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
enum { HEADER_PIXELS, HEADER_THRESHOLD, HEADER_GAPS, HEADER_RUNS, HEADER_OBJECTS };
enum { HEADER_WORDS = 8 };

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

// Zeroes the sums of a chain. Called by the kernel that makes the chain's first mask.
void start_header(global uint *headers) {
    if (get_global_id(0) == 0) {
        global uint *header = headers + own_start(HEADER_WORDS);
        header[HEADER_PIXELS] = header[HEADER_GAPS] = 0;
        header[HEADER_RUNS] = header[HEADER_OBJECTS] = 0;
    }
}
