// What all kernels share. The files of this folder are built as one program, in OpenCL C 1.2.
//
// Every kernel is one-dimensional, and is started with more work-items than it has work, up to a
// whole number of work-groups. Geometry is always an argument, so a new size builds nothing.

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

// The bits of a row's word that are pixels.
ulong pixel_bits(Extent extent, uint word) {
    uint left = sub_sat(extent.width, 64 * word);
    return left >= 64 ? ~0UL : (1UL << left) - 1;
}

// Zeroes the sums of a chain. Called by the kernel that makes the chain's first mask.
void start_header(global uint *header) {
    if (get_global_id(0) == 0) {
        header[HEADER_PIXELS] = header[HEADER_GAPS] = 0;
        header[HEADER_RUNS] = header[HEADER_OBJECTS] = 0;
    }
}
