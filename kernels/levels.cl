// From keys to the levels that a model sees. src/count/plan/model/levels.rs has the same arithmetic,
// with its reasons. These kernels take one frame, not a batch.

enum { TOP_LEVEL = 1023, HEADROOM = 3, LEAST_SPAN = 16, EDGELESS_SPAN = 64 };
enum { CELL = 8, WIDE = 10, NARROW = 3 };
// A histogram has a bin for each number of five binary digits and its shift. Each plane has one of
// its cells' noise, and after it one of their votes. They are zero between frames.
enum { ROUNDED_BINS = 208 };

typedef struct {
    ushort low, high;
    // The wide and the narrow erosion of `low`, and then the openings.
    ushort2 eroded, opened;
} Cell;

// The cells along each axis of the stack.
typedef struct {
    int columns, rows, planes;
} Grid;

uint rounded_bin(uint value) {
    uint dropped = sub_sat(32 - clz(value), 5u);
    return 16 * dropped + (value >> dropped);
}

uint rounded_median(global const uint *counts) {
    uint total = 0, bin = 0;
    for (uint other = 0; other < ROUNDED_BINS; other++) {
        total += counts[other];
    }
    for (uint passed = counts[0]; total != 0 && passed <= total / 2;) {
        passed += counts[++bin];
    }
    uint dropped = sub_sat(bin / 16, 1u);
    return (bin - 16 * dropped) << dropped;
}

// This work-item's column, row and plane, where there is one for each cell of `grid`.
int3 own_cell(Grid grid) {
    uint index = get_global_id(0), row = index / grid.columns;
    return (int3)(index % grid.columns, row % grid.rows, row / grid.rows);
}

// Beyond the edge, the edge's cell repeats.
uint cell_index(Grid grid, int x, int y, int z) {
    return (z * grid.rows + clamp(y, 0, grid.rows - 1)) * grid.columns +
           clamp(x, 0, grid.columns - 1);
}

kernel void measure_cells(global const ushort *plane, Extent extent, uint flip, Grid grid,
                          global Cell *cells, global uint *counts) {
    int3 at = own_cell(grid);
    if (at.z >= grid.planes) {
        return;
    }
    plane += at.z * extent.height * extent.width;
    uint low = 0xffff, high = 0, noise = 0;
    for (uint block = 0; block < 16; block++) {
        uint2 xs = min(CELL * at.x + 2 * (block % 4) + (uint2)(0, 1), (uint2)(extent.width - 1));
        uint2 ys = min(CELL * at.y + 2 * (block / 4) + (uint2)(0, 1), (uint2)(extent.height - 1));
        global const ushort *above = plane + ys.x * extent.width;
        global const ushort *below = plane + ys.y * extent.width;
        uint a = above[xs.x] ^ flip, b = above[xs.y] ^ flip;
        uint c = below[xs.x] ^ flip, d = below[xs.y] ^ flip;
        uint one = max(min(a, b), min(c, d)), other = min(max(a, b), max(c, d));
        low = min(low, min(one, other));
        high = max(high, min(min(a, b), min(c, d)));
        noise = min(noise + abs_diff(one, other), 0xffffu);
    }
    cells[get_global_id(0)].low = low;
    cells[get_global_id(0)].high = high;
    if (noise > 0 && 4 * sub_sat(high, low) <= noise) {
        atomic_inc(&counts[2 * ROUNDED_BINS * at.z + rounded_bin(noise)]);
    }
}

// The least low key in the square nearest to `at` that lies wholly in the plane.
ushort erosion(global const Cell *cells, Grid grid, int3 at, int radius) {
    int left = max(min(at.x + radius, grid.columns - 1) - 2 * radius, 0);
    int top = max(min(at.y + radius, grid.rows - 1) - 2 * radius, 0);
    ushort least = 0xffff;
    for (int y = top; y <= min(top + 2 * radius, grid.rows - 1); y++) {
        global const Cell *row = cells + cell_index(grid, 0, y, at.z);
        for (int x = left; x <= min(left + 2 * radius, grid.columns - 1); x++) {
            least = min(least, row[x].low);
        }
    }
    return least;
}

kernel void erode_cells(Grid grid, global Cell *cells) {
    int3 at = own_cell(grid);
    if (at.z < grid.planes) {
        cells[get_global_id(0)].eroded =
            (ushort2)(erosion(cells, grid, at, WIDE), erosion(cells, grid, at, NARROW));
    }
}

ushort2 dilation(global const Cell *cells, Grid grid, int3 at, int radius) {
    ushort2 most = 0;
    for (int y = max(at.y - radius, 0); y <= min(at.y + radius, grid.rows - 1); y++) {
        global const Cell *row = cells + cell_index(grid, 0, y, at.z);
        for (int x = max(at.x - radius, 0); x <= min(at.x + radius, grid.columns - 1); x++) {
            most = max(most, row[x].eroded);
        }
    }
    return most;
}

kernel void dilate_cells(Grid grid, global Cell *cells) {
    int3 at = own_cell(grid);
    if (at.z < grid.planes) {
        cells[get_global_id(0)].opened =
            (ushort2)(dilation(cells, grid, at, WIDE).x, dilation(cells, grid, at, NARROW).y);
    }
}

kernel void vote_for_span(Grid grid, global const Cell *cells, global uint *counts) {
    int3 at = own_cell(grid);
    if (at.z >= grid.planes) {
        return;
    }
    counts += 2 * ROUNDED_BINS * at.z;
    ushort ground = 0, top = 0, bottom = 0xffff;
    for (int near = 0; near < 9; near++) {
        Cell cell = cells[cell_index(grid, at.x + near % 3 - 1, at.y + near / 3 - 1, at.z)];
        ground = max(ground, cell.opened.x);
        top = max(top, cell.high);
        bottom = min(bottom, cell.low);
    }
    Cell own = cells[get_global_id(0)];
    uint edge = 2 * sub_sat(own.high, max(own.low, ground));
    if (edge > LEAST_SPAN && edge > rounded_median(counts)) {
        atomic_inc(&counts[ROUNDED_BINS + rounded_bin(top - max(bottom, ground))]);
    }
}

// Runs as one work-group. `share` is that of the next plane, in 1024ths.
kernel void choose_spans(Grid grid, uint share, global uint *counts, global uint *spans) {
    for (int z = get_local_id(0); z < grid.planes; z += get_local_size(0)) {
        global const uint *own = counts + 2 * ROUNDED_BINS * z;
        uint least = max(rounded_median(own), (uint)LEAST_SPAN);
        uint voted = rounded_median(own + ROUNDED_BINS) * 3 / 2;
        spans[z] = max(voted == 0 ? (uint)EDGELESS_SPAN : voted, least);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int bin = get_local_id(0); bin < 2 * ROUNDED_BINS * grid.planes;
         bin += get_local_size(0)) {
        counts[bin] = 0;
    }
    if (get_local_id(0) != 0) {
        return;
    }
    for (int z = 1; z < grid.planes; z++) {
        spans[z] = max(spans[z], spans[z - 1] * share / 1024);
    }
    for (int z = grid.planes - 1; z > 0; z--) {
        spans[z - 1] = max(spans[z - 1], spans[z] * share / 1024);
    }
}

uint ground_at(global const Cell *cells, Grid grid, int x, int y, int z, uint pedestal) {
    uint2 opened = convert_uint2(cells[cell_index(grid, x, y, z)].opened);
    return max(opened.x, sub_sat(opened.y, pedestal));
}

// Gives each corner of the cells its ground and its gain.
kernel void place_corners(Grid grid, global const Cell *cells, global const uint *spans,
                          global uint2 *corners) {
    Grid of_corners = {grid.columns + 1, grid.rows + 1, grid.planes};
    int3 at = own_cell(of_corners);
    if (at.z >= grid.planes) {
        return;
    }
    uint pedestal = spans[at.z] * 3 / 2, highest = 0, lowest = 0xffff;
    uint height = HEADROOM * spans[at.z];
    for (int meeting = 0; meeting < 4; meeting++) {
        int x = clamp(at.x - meeting % 2, 0, grid.columns - 1);
        int y = clamp(at.y - meeting / 2, 0, grid.rows - 1);
        uint own = ground_at(cells, grid, x, y, at.z, pedestal), around = 0;
        uint high = cells[cell_index(grid, x, y, at.z)].high;
        highest = max(highest, own);
        lowest = min(lowest, own);
        for (int near = 0; near < 9 && high > own + height; near++) {
            around = max(around,
                         ground_at(cells, grid, x + near % 3 - 1, y + near / 3 - 1, at.z, pedestal));
        }
        height = max(height, sub_sat(high, max(own, around)));
    }
    corners[get_global_id(0)] =
        (uint2)(highest - min(pedestal, (highest - lowest) / 2), (TOP_LEVEL << 16) / height);
}

kernel void normalize_keys(global ushort *plane, Extent extent, uint flip, Grid grid,
                           global const uint2 *corners) {
    uint index = get_global_id(0), x = index % extent.width, row = index / extent.width;
    if (row >= row_count(extent)) {
        return;
    }
    uint y = row % extent.height, pitch = grid.columns + 1;
    corners += (row / extent.height * (grid.rows + 1) + y / CELL) * pitch + x / CELL;
    uint across = 2 * (x % CELL) + 1, down = 2 * (y % CELL) + 1;
    uint2 own = (corners[0] * (16 - across) + corners[1] * across) * (16 - down) +
                (corners[pitch] * (16 - across) + corners[pitch + 1] * across) * down;
    uint above = sub_sat((plane[index] ^ flip) << 8, own.x);
    plane[index] = min(mul_hi(above << 8, own.y >> 8), (uint)TOP_LEVEL);
}
