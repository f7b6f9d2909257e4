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
    // Whether the middle band had too few votes to decide the diameter.
    HEADER_IS_UNDECIDED,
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

// The pixels of one byte of a mask: from `first` up to `end`, which may be none.
typedef struct {
    uint row, first, end, place;
} Octet;

Octet own_octet(Extent extent) {
    uint index = get_global_id(0), row_bytes = 8 * extent.stride;
    Octet octet;
    octet.row = index / row_bytes;
    octet.first = 8 * (index % row_bytes);
    octet.end = min(octet.first + 8, extent.width);
    octet.place = own_start(8 * word_count(extent)) + index;
    return octet;
}

bool has_pixels(Octet octet, Extent extent) {
    return octet.row < row_count(extent) && octet.first < octet.end;
}

// `keys` without its first, and with another after its last.
ushort8 with_next(ushort8 keys, uint key) {
    return (ushort8)(keys.s123, keys.s4567, (ushort)key);
}

// The keys of an octet that has pixels. Beyond the row's end, its last key repeats.
ushort8 load_keys(global const ushort *plane, Extent extent, Octet octet) {
    plane += own_start(pixel_count(extent)) + octet.row * extent.width;
    if (extent.width % 8 == 0) {
        return *(global const ushort8 *)(plane + octet.first);
    }
    ushort8 keys = 0;
    for (uint x = octet.first; x < octet.first + 8; x++) {
        keys = with_next(keys, plane[min(x, octet.end - 1)]);
    }
    return keys;
}

void store_keys(ushort8 keys, global ushort *plane, Extent extent, Octet octet) {
    plane += own_start(pixel_count(extent)) + octet.row * extent.width;
    if (extent.width % 8 == 0) {
        *(global ushort8 *)(plane + octet.first) = keys;
        return;
    }
    for (uint x = octet.first; x < octet.end; x++, keys = with_next(keys, 0)) {
        plane[x] = keys.s0;
    }
}

// Some kernels have far more to do in an object than in the background. The 32 work-items that a GPU
// runs together therefore take a tile of a plane, which lies wholly in the background more often than
// a stretch of a row does. They then take further tiles far below it, which evens out their loads.
enum { TILE_WIDTH = 8, TILE_HEIGHT = 4 };

#define FOR_OWN_PIXELS(pixel, extent) \
    for (uint2 pixel = first_own_pixel(extent), down = (uint2)(0, rows_at_once(extent)); \
         is_in_plane(pixel, extent); pixel += down)

uint tiles_across(Extent extent) {
    return (extent.width + TILE_WIDTH - 1) / TILE_WIDTH;
}

uint rows_at_once(Extent extent) {
    return (uint)get_global_size(0) / 32 / tiles_across(extent) * TILE_HEIGHT;
}

uint2 first_own_pixel(Extent extent) {
    uint id = get_global_id(0), y = id / 32 / tiles_across(extent) * TILE_HEIGHT;
    return (uint2)(id / 32 % tiles_across(extent) * TILE_WIDTH + id % TILE_WIDTH,
                   y < rows_at_once(extent) ? y + id % 32 / TILE_WIDTH : extent.height);
}

bool is_in_plane(uint2 pixel, Extent extent) {
    return pixel.x < extent.width && pixel.y < extent.height;
}

// The place of the lowest set bit. OpenCL C 1.2 has no ctz.
uint lowest_bit(ulong bits) {
    return popcount(~bits & (bits - 1));
}

// Adds to a 64-bit sum, which is kept as a low and a high word.
void add_long(global uint *sum, ulong value) {
    uint high = (value >> 32) + (atomic_add(&sum[0], (uint)value) > ~(uint)value);
    if (high != 0) {
        atomic_add(&sum[1], high);
    }
}

// Zeroes the sums of a chain. Called by the kernel that makes the chain's first mask.
void start_header(global uint *headers) {
    for (int word = HEADER_PIXELS; get_global_id(0) == 0 && word < HEADER_DIAMETER; word++) {
        headers[own_start(HEADER_WORDS) + word] = 0;
    }
}
